"""The options that describe a kind of damage, and the operator that they stand for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irkit.operators import Operator

# The options that each task takes.
TASKS = {
    "sr": ("scale", "downsample"),
    "inpaint": ("mask",),
    "deblur": ("blur", "kernel", "boundary"),
    "denoise": (),
    "colorize": (),
    "old-photo": ("mask", "scale", "downsample"),
    "cs": ("ratio",),
    "walsh-hadamard": ("ratio",),
}
# Of these, one must be given.
NEEDS = {
    "sr": ("scale",),
    "inpaint": ("mask",),
    "deblur": ("blur", "kernel"),
    "cs": ("ratio",),
    "walsh-hadamard": ("ratio",),
}
SENSING = ("cs", "walsh-hadamard")  # Their measurements are no pictures.
GREY = ("colorize", "old-photo")
MASKS = ("text", "stripe", "square", "circle", "random")
KERNELS = ("uniform", "anisotropic", "motion")


def add_task(parser: ArgumentParser, *, sensing: bool) -> None:
    group = parser.add_argument_group("the damage")
    names = [name for name in TASKS if sensing or name not in SENSING]
    group.add_argument("--task", choices=names, help="what was done to the photo")
    group.add_argument("--scale", type=int, metavar="N", help="sr, old-photo: the factor, 2 to 16")
    group.add_argument(
        "--downsample",
        choices=("bicubic", "average"),
        help="how it was shrunk (default: bicubic for sr, average for old-photo)",
    )
    group.add_argument(
        "--mask",
        help="inpaint, old-photo: an image in which white marks the damage, or one of "
        + ", ".join(MASKS),
    )
    blur = group.add_mutually_exclusive_group()
    blur.add_argument("--blur", type=float, metavar="SIGMA", help="deblur: a Gaussian, in pixels")
    blur.add_argument(
        "--kernel", help="deblur: an image of a blurred point, or one of " + ", ".join(KERNELS)
    )
    group.add_argument(
        "--boundary",
        choices=("reflect", "zero", "circular"),
        help="deblur: what lies outside the photo (default: reflect)",
    )
    if sensing:
        group.add_argument("--ratio", type=float, help="cs, walsh-hadamard: the share measured")


def given_options(args: Namespace) -> list[str]:
    names = dict.fromkeys(name for options in TASKS.values() for name in options)
    return [name for name in names if getattr(args, name, None) is not None]


def check_task(args: Namespace) -> None:
    """Refuse missing options, and those that the task would silently ignore."""
    if args.task is None:
        raise ValueError("Say what was done to the photo with --task, as in --task sr --scale 4.")
    given = given_options(args)
    for name in given:
        if name not in TASKS[args.task]:
            owners = " or ".join(task for task, options in TASKS.items() if name in options)
            raise ValueError(f"--{name} is for --task {owners}, not {args.task}. Leave it out.")
    needed = ("scale",) if "downsample" in given else NEEDS.get(args.task, ())
    if needed and not set(needed) & set(given):
        wanted = " or ".join(f"--{name}" for name in needed)
        raise ValueError(f"--task {args.task} needs {wanted}: irkit does not guess the damage.")


def task_files(args: Namespace) -> list[Path]:
    """The files that the options name."""
    return [Path(name) for name in (args.mask, args.kernel) if name and Path(name).is_file()]


def build_operator(args: Namespace, height: int, width: int) -> "Operator":
    """The operator of the task, whose damaged picture is ``height`` × ``width``."""
    from irkit import operators as ops
    from irkit.cli.drawn import read_kernel, read_mask

    def mask() -> "Operator":
        named = args.mask in MASKS and not Path(args.mask).is_file()
        keep = getattr(ops.masks, args.mask)(height, width) if named else read_mask(args.mask)
        return ops.Mask(keep)

    match args.task:
        case "sr":
            return ops.Downsample(args.scale, args.downsample or "bicubic")
        case "inpaint":
            return mask()
        case "deblur":
            if args.blur is not None:
                kernel = ops.kernels.gaussian(args.blur)
            elif args.kernel in KERNELS and not Path(args.kernel).is_file():
                kernel = getattr(ops.kernels, args.kernel)()
            else:
                kernel = read_kernel(args.kernel)
            return ops.Blur(kernel, args.boundary or "reflect")
        case "denoise":
            return ops.Identity()
        case "cs":
            return ops.BlockCS(args.ratio)
        case "walsh-hadamard":
            return ops.WalshHadamard(args.ratio)
    A: Operator = ops.Grayscale()  # All of colorize, and the first step of old-photo.
    if args.scale is not None:
        A = ops.Downsample(args.scale, args.downsample or "average") @ A
    return A if args.mask is None else mask() @ A
