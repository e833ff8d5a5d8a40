"""``irkit degrade``: make a test input from a clean photo."""

import math
from argparse import ArgumentParser, Namespace

from irkit.cli import options, tasks


def add_arguments(parser: ArgumentParser) -> None:
    options.add_files(parser, "clean images, or folders of them")
    tasks.add_task(parser, sensing=True)
    options.add_noise(parser, "0")
    options.add_quiet(parser)
    parser.epilog = (
        "An OUT that ends in .safetensors keeps the exact measurement with its operator. "
        "An image file is clipped and rounded."
    )


def run(args: Namespace) -> None:
    tasks.check_task(args)
    if args.task == "denoise" and args.noise is None:
        raise ValueError("--task denoise needs --noise, as in --noise 25/255.")

    from tqdm import tqdm

    from irkit.cli.paths import STORED, is_stored, pair_files
    from irkit.images import load_picture, save_picture
    from irkit.measurement import Measurement, degrade

    sensing, noise = args.task in tasks.SENSING, args.noise or 0.0
    suffix, others = STORED if sensing else ".png", tasks.task_files(args)
    pairs = pair_files(args.inputs, args.output, suffix=suffix, others=others, degrading=True)
    if sensing and not is_stored(pairs[0][1]):
        raise ValueError(f"--task {args.task} gives no picture. End {args.output} in {STORED}.")

    for source, target in tqdm(pairs, "Degrading", leave=False, disable=args.quiet):
        with options.naming(source):
            picture = load_picture(source)
            x = picture.colour
            if args.task in ("colorize", "old-photo"):
                x = x.expand(3, -1, -1)
            size = (math.ceil(side / (args.scale or 1)) for side in x.shape[1:])
            A = tasks.build_operator(args, *size)
            y = degrade(x, A, noise=noise, seed=args.seed)
        if is_stored(target):
            Measurement(y, A, noise, tuple(x.shape)).save(target)
        else:
            save_picture(picture.with_colour(y), target)
        if not args.quiet:
            tqdm.write(f"{target}: {y.shape[-2]}×{y.shape[-1]}")
