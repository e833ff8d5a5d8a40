"""``irkit degrade``: make a test input from a clean photo."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from irkit.cli import options, tasks
from irkit.photo.damage import SENSING

if TYPE_CHECKING:
    from irkit.io.reading import Picture
    from irkit.measurement import Measurement


def add_arguments(parser: ArgumentParser) -> None:
    options.add_files(parser, "clean images, or folders of them")
    tasks.add_task(parser, sensing=True)
    options.add_noise(parser, "0")
    options.add_seed(parser)
    options.add_quiet(parser)
    parser.epilog = (
        "An OUT that ends in .safetensors keeps the exact measurement with its operator. "
        "An image file is clipped and rounded."
    )


def run(args: Namespace) -> None:
    tasks.damage(args).check()
    if args.task == "deblur" and args.blur is None and args.kernel is None:
        raise ValueError("--task deblur needs --blur or --kernel, as in --blur 1.5.")
    if args.task == "denoise" and args.noise is None:
        raise ValueError("--task denoise needs --noise, as in --noise 25/255.")

    from tqdm import tqdm

    from irkit.cli.paths import STORED, is_stored, pair_files
    from irkit.io.reading import save_picture

    sensing = args.task in SENSING
    suffix, others = STORED if sensing else ".png", tasks.damage(args).files()
    pairs = pair_files(args.inputs, args.output, suffix=suffix, others=others, degrading=True)
    if sensing and not is_stored(pairs[0][1]):
        raise ValueError(f"--task {args.task} gives no picture. End {args.output} in {STORED}.")
    for source, target in pairs[1:]:  # A bad file is refused before any is written.
        _measure(source, args, exact=is_stored(target))

    for source, target in tqdm(pairs, "Degrading", leave=False, disable=args.quiet):
        measurement, picture = _measure(source, args, exact=is_stored(target))
        if is_stored(target):
            measurement.save(target)
        else:
            save_picture(picture.with_colour(measurement.y), target)
        if not args.quiet:
            tqdm.write(f"{target}: {measurement.y.shape[-2]}×{measurement.y.shape[-1]}")


def _measure(source: Path, args: Namespace, *, exact: bool) -> tuple["Measurement", "Picture"]:
    from irkit.io.reading import load_picture
    from irkit.measurement import Measurement, degrade
    from irkit.photo.job import operator_for
    from irkit.utils.colour import luma

    with options.naming(source):
        picture = load_picture(source)
        x, damage = picture.colour, tasks.damage(args)
        if damage.wants_colour():
            # An image file's grey is luma. A measurement file names its operator, the channel mean.
            x = (x if exact else luma(x)).expand(3, -1, -1)
        size = tuple(math.ceil(n / (args.scale or 1)) for n in x.shape[1:])
        A = operator_for(damage, size, picture)
        noise = args.noise or 0.0
        y = degrade(x, A, noise=noise, seed=args.seed)
    return Measurement(y, A, noise, tuple(x.shape)), picture
