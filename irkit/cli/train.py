"""``irkit train``: learn a prior from a folder of photos."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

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
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="folder of clean photos")
    parser.add_argument(
        "-o", "--output", metavar="PRIOR", required=True, help="safetensors file to write"
    )
    for field in fields(Settings):
        parser.add_argument(
            f"--{field.name}",
            type=int,
            metavar="N",
            nargs="+" if isinstance(field.default, tuple) else None,
            default=field.default,
            help=f"{HELP[field.name]} (default: %(default)s)",
        )
    add_device(parser)
    add_quiet(parser)


def run(args: Namespace) -> None:
    args.widths, args.depths = tuple(args.widths), tuple(args.depths)
    settings = Settings(**{name: getattr(args, name) for name in HELP})

    from irkit.training.run import train

    train(args.folder, args.output, settings, device=args.device, progress=not args.quiet)
