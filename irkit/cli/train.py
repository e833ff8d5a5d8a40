"""``irkit train``: learn a prior from a folder of photos."""

from argparse import ArgumentParser, Namespace

from irkit.cli.options import add_device, add_quiet
from irkit.training.settings import Settings

HELP = {
    "steps": "optimiser steps",
    "batch": "crops in a step",
    "crop": "side of a crop, in pixels",
    "widths": "features at each level of the network",
    "depths": "blocks at each level of the network",
    "holdout": "keep every Nth photo out, to score on; 0 keeps none out",
    "seed": "seed of the weights, crops and noise",
    "rate": "scales the learning rates",
    "blend": "with --start, how far to go from its weights toward the new ones",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="folder of clean photos")
    parser.add_argument(
        "-o", "--output", metavar="PRIOR", required=True, help="safetensors file to write"
    )
    parser.add_argument(
        "--start",
        metavar="PRIOR",
        help="tiny, or a file from irkit train, whose network to go on from (default: a new one)",
    )
    for name, text in HELP.items():
        default = getattr(Settings, name)
        parser.add_argument(
            f"--{name}",
            type=float if isinstance(default, float) else int,
            metavar="N",
            nargs="+" if isinstance(default, tuple) else None,
            help=f"{text} (default: {default})",
        )
    parser.add_argument(
        "--augment",
        action="store_true",
        help="also train on grey, toned, dark and drawn pictures, and larger crops at high noise",
    )
    add_device(parser)
    add_quiet(parser)


def run(args: Namespace) -> None:
    if args.start and (args.widths or args.depths):
        raise ValueError("--start brings its own network. Leave out --widths and --depths.")
    given = {name: value for name in HELP if (value := getattr(args, name)) is not None}
    given |= {name: tuple(given[name]) for name in ("widths", "depths") if name in given}
    settings = Settings(**given, augment=args.augment)

    from irkit.training.run import train

    train(
        args.folder,
        args.output,
        settings,
        start=args.start,
        device=args.device,
        progress=not args.quiet,
    )
