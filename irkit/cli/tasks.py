"""The options that describe a kind of damage."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from dataclasses import fields

from irkit.photo.damage import KERNELS, MASKS, SENSING, TASKS, Damage


def add_task(parser: ArgumentParser, *, sensing: bool) -> None:
    group = parser.add_argument_group("the damage")
    names = [name for name in TASKS if sensing or name not in SENSING]
    group.add_argument("--task", choices=names, help="what was done to the photo")
    add_settings(group, sensing=sensing)


def add_settings(group: _ArgumentGroup, *, sensing: bool) -> None:
    group.add_argument("--scale", type=int, metavar="N", help="sr, old-photo: the factor, 2 to 16")
    group.add_argument(
        "--downsample",
        choices=("bicubic", "average"),
        help="how it was shrunk (default: bicubic for sr, average for old-photo)",
    )
    group.add_argument(
        "--mask",
        help="inpaint, old-photo: an image in which white marks the damage, a folder of such "
        "images with the photos' names, or one of " + ", ".join(MASKS),
    )
    blur = group.add_mutually_exclusive_group()
    blur.add_argument(
        "--blur",
        type=float,
        metavar="SIGMA",
        help="deblur: a Gaussian, in pixels (restore estimates it by default)",
    )
    blur.add_argument(
        "--kernel", help="deblur: an image of a blurred point, or one of " + ", ".join(KERNELS)
    )
    group.add_argument(
        "--boundary",
        choices=("unknown", "reflect", "zero", "circular"),
        help="deblur: what lies outside the photo (default: unknown)",
    )
    if sensing:
        group.add_argument("--ratio", type=float, help="cs, walsh-hadamard: the fraction measured")


def add_hints(parser: ArgumentParser) -> None:
    hints = parser.add_argument_group("the colours, for colorize and old-photo")
    hints.add_argument(
        "--colorize",
        action="store_true",
        default=None,
        help="old-photo: colour it too, as a hint does (default: it keeps its tone or colours)",
    )
    either = hints.add_mutually_exclusive_group()
    either.add_argument(
        "--strokes",
        metavar="IMAGE",
        help="a few colours, painted on the photo; or a folder, as for --mask",
    )
    either.add_argument("--reference", metavar="IMAGE", help="a photo whose colours are wanted")


def damage(args: Namespace) -> Damage:
    options = {field.name: getattr(args, field.name, None) for field in fields(Damage)}
    if args.task == "old-photo" and "colorize" not in args:
        options["colorize"] = True  # For degrade and invert, losing colour is part of the task.
    return Damage(**options)
