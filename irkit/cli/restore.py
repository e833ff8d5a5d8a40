"""``irkit restore``: from damaged files to restored ones."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irkit.cli import options, tasks

if TYPE_CHECKING:
    from irkit.images import Picture


def add_arguments(parser: ArgumentParser) -> None:
    options.add_files(parser, "damaged images, measurement files, or folders of them")
    tasks.add_task(parser, sensing=False)
    parser.add_argument("--method", help="ddnm (default: the best one measured)")
    parser.add_argument("--steps", type=int, metavar="N", help="(default: the method's own)")
    options.add_noise(parser, "estimated for denoise and deblur, else 0")
    parser.add_argument(
        "--prior", default="tiny", help="tiny, or a file from irkit train (default: tiny)"
    )
    parser.add_argument(
        "--precision",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="of the network (default: bfloat16 where the hardware has it)",
    )
    options.add_device(parser)
    options.add_quiet(parser)


def run(args: Namespace) -> None:
    if args.task is not None:
        tasks.check_task(args)

    from irkit.cli.paths import pair_files
    from irkit.hardware import choose_device
    from irkit.images import Picture, save_picture
    from irkit.methods import find_method
    from irkit.posing import pose
    from irkit.priors import load_prior
    from irkit.restoration import restore

    method, device = find_method(args.method, args.steps), choose_device(args.device)
    others = tasks.task_files(args) + [path for path in [Path(args.prior)] if path.is_file()]
    pairs = pair_files(args.inputs, args.output, suffix=".png", others=others, degrading=False)
    for source, _ in pairs:  # A bad file is refused now, not after the ones before it.
        with options.naming(source):
            pose(**_read(source, args)[0], device=device)

    prior = load_prior(args.prior)
    for source, target in pairs:
        with options.naming(source):
            measurement, picture = _read(source, args)
            result = restore(
                **measurement,
                method=method,
                seed=args.seed,
                prior=prior,
                device=device,
                precision=args.precision,
                progress=not args.quiet,
            )
        save_picture(
            picture.with_colour(result.image) if picture else Picture(result.image), target
        )
        if not result.converged:
            print(
                f"irkit: no image was found that gives {source} exactly. If {target} looks noisy, "
                "allow for noise, as with --noise 0.01.",
                file=sys.stderr,
            )
        if not args.quiet:
            height, width = result.image.shape[-2:]
            print(
                f"{target}: {height}×{width}, {result.network_calls} network calls, "
                f"noise {result.noise:.3g}"
            )


def _read(source: Path, args: Namespace) -> tuple[dict[str, Any], "Picture | None"]:
    """The arguments of ``restore`` that describe ``source``, and its picture if it is one."""
    from irkit.cli.paths import is_stored
    from irkit.images import load_picture
    from irkit.measurement import Measurement

    if is_stored(source):
        if args.task or tasks.given_options(args):
            raise ValueError(f"{source} holds its own operator. Leave out --task and its options.")
        stored = Measurement.load(source)
        noise = stored.noise if args.noise is None else args.noise
        return {"y": stored.y, "A": stored.A, "noise": noise, "shape": stored.shape}, None
    tasks.check_task(args)
    picture = load_picture(source)
    y = picture.colour
    if args.task in tasks.GREY:  # Grey and sepia photos are often stored as RGB.
        y = y.double().mean(0, keepdim=True).float()
    A = tasks.build_operator(args, *y.shape[-2:])
    return {"y": y, "A": A, "noise": args.noise, "shape": None}, picture
