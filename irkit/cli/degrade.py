"""``irkit degrade``: make a test input from a clean photo."""

import math
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from irkit.cli import options, tasks
from irkit.photo.damage import SENSING

if TYPE_CHECKING:
    from irkit.api.measurement import Measurement
    from irkit.cli.paths import Pair
    from irkit.io.picture import Picture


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

    from irkit.cli.batch import Batch
    from irkit.cli.paths import STORED, is_stored
    from irkit.io.writing import save_picture

    def read(pair: "Pair") -> tuple[tuple["Measurement", "Picture"], "Picture"]:
        if args.task in SENSING and not is_stored(pair.target):
            raise ValueError(f"--task {args.task} gives no picture. End {args.output} in {STORED}.")
        measured = _measure(pair, args, exact=is_stored(pair.target))
        return measured, measured[1]

    def write(measured: tuple["Measurement", "Picture"], pair: "Pair") -> None:
        (measurement, picture), target = measured, pair.free_target()
        if is_stored(target):
            measurement.save(target, overwrite=True, permissions=picture.permissions)
        else:
            damaged = picture.with_colour(measurement.y)
            save_picture(damaged, target, keep_location=args.keep_location)
        if not args.quiet:
            print(f"{target}: {measurement.y.shape[-2]}×{measurement.y.shape[-1]}")

    suffix = STORED if args.task in SENSING else args.format and f".{args.format}"
    Batch(args, read, suffix, tasks.damage(args).files()).run(write)


def _measure(pair: "Pair", args: Namespace, *, exact: bool) -> tuple["Measurement", "Picture"]:
    from irkit.api.measurement import Measurement, degrade
    from irkit.io.reading import load_picture
    from irkit.photo.job import operator_for
    from irkit.utils.colour import luma

    picture, damage = load_picture(pair.source), pair.own(tasks.damage(args))
    x = picture.on_white() if exact else picture.colour  # A measurement file has no opacity.
    if damage.wants_colour():
        # An image file's grey is luma. A measurement file names its operator, the channel mean.
        x = (x if exact else luma(x)).expand(3, -1, -1)
    size = tuple(math.ceil(n / (args.scale or 1)) for n in x.shape[1:])
    A, noise = operator_for(damage, size, picture), args.noise or 0.0
    y = degrade(x, A, noise=noise, seed=args.seed)
    return Measurement(y, A, noise, tuple(x.shape), picture), picture
