"""Reading damaged files, restoring each, and writing the results."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from irkit.cli import options, tasks
from irkit.cli.paths import is_stored, pair_files
from irkit.hardware import choose_device
from irkit.images import Picture, load_picture, save_picture
from irkit.measurement import Measurement
from irkit.operators import Mask, Operator
from irkit.operators.matrix import Shape
from irkit.posing import pose
from irkit.priors import Prior, load_prior
from irkit.result import Result


@dataclass(frozen=True)
class Job:
    """One damaged file: the arguments that describe it, and its picture if it is one."""

    y: Tensor
    A: Operator
    noise: float | None
    shape: Shape | None = None
    picture: Picture | None = None


def run_jobs(
    args: Namespace, work: Callable[[Job, Prior], Result], reads: Sequence[Path] = ()
) -> None:
    """Do ``work`` for each input. ``reads`` are further files that must not be written over."""
    device = choose_device(args.device)
    others = [*reads, *tasks.task_files(args), *filter(Path.is_file, [Path(args.prior)])]
    pairs = pair_files(args.inputs, args.output, suffix=".png", others=others, degrading=False)
    for source, _ in pairs:  # A bad file is refused now, not after the ones before it.
        with options.naming(source):
            job = _read(source, args)
            pose(job.y, job.A, job.noise, job.shape, device)

    prior = load_prior(args.prior)
    for source, target in pairs:
        with options.naming(source):
            job = _read(source, args)
            result = work(job, prior)
        save_picture((job.picture or Picture(result.image)).with_colour(result.image), target)
        if not result.converged:
            print(f"irkit: {target} has not converged. {_advice(result)}", file=sys.stderr)
        if not args.quiet:
            height, width = result.image.shape[-2:]
            rounds = f" in {result.rounds} rounds" if result.rounds < result.network_calls else ""
            cost = f"{result.network_calls} network calls{rounds}"
            print(f"{target}: {height}×{width}, {cost}, noise {result.noise:.3g}")


def _advice(result: Result) -> str:
    if result.rounds < result.network_calls:
        return "It is the solver's last iterate; --solver parallel goes on to the fixed point."
    return "No image was found that gives its input exactly. Allow for noise, as with --noise 0.01."


def _read(source: Path, args: Namespace) -> Job:
    noise = getattr(args, "noise", None)
    if is_stored(source):
        if args.task or tasks.given_options(args):
            raise ValueError(f"{source} holds its own operator. Leave out --task and its options.")
        stored = Measurement.load(source)
        return Job(stored.y, stored.A, stored.noise if noise is None else noise, stored.shape)
    tasks.check_task(args)
    picture = load_picture(source)
    y = picture.colour
    if args.task in tasks.GREY:  # Grey and sepia photos are often stored as RGB.
        y = y.double().mean(0, keepdim=True).float()
    A = tasks.build_operator(args, *y.shape[-2:])
    last = A.parts()[-1]
    if isinstance(last, Mask) and picture.opacity is not None and last.keep.shape == y.shape[1:]:
        # A hole made with an eraser would stay invisible.
        picture = replace(picture, opacity=picture.opacity.where(last.keep, 1))
    return Job(y, A, noise, picture=picture)
