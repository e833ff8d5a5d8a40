"""Reading damaged files, restoring each, and writing the results."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from irkit.api.measurement import Measurement
from irkit.cli import tasks
from irkit.cli.batch import Batch
from irkit.cli.paths import Pair, is_stored
from irkit.io.files import permissions_of
from irkit.io.picture import Picture
from irkit.io.reading import load_picture
from irkit.io.writing import save_picture
from irkit.photo.job import Job
from irkit.priors import Prior, load_prior
from irkit.result import Result
from irkit.utils.hardware import choose_device

NO_COLOURS = (
    "The bundled prior knows no objects, so it keeps the colours faint. Give --strokes or "
    "--reference, or a stronger prior such as --prior adm-imagenet."
)


def run_jobs(
    args: Namespace, restore: Callable[[Job, Prior], Result], reads: Sequence[Path] = ()
) -> None:
    """``restore`` each input. ``reads`` are further files that must not be written over."""
    choose_device(args.device)  # A wrong one is refused before any file is read.

    def read(pair: Pair) -> tuple[Job, Picture | None]:
        job = _read(pair, args)
        job.check()
        return job, job.picture

    others = [*reads, *tasks.damage(args).files(), *filter(Path.is_file, [Path(args.prior)])]
    batch = Batch(args, read, args.format and f".{args.format}", others)
    prior = load_prior(args.prior)
    hints = [NO_COLOURS] * (args.prior == "tiny" and "guide" not in args and not args.quiet)

    def work(job: Job, pair: Pair) -> None:
        result = restore(job := job.with_estimates(), prior)
        picture = replace(job.picture_of(result), permissions=permissions_of(pair.source))
        save_picture(picture, pair.free_target(), keep_location=args.keep_location)
        if not result.converged:
            print(f"irkit: {pair.target} has not converged. {_advice(result)}", file=sys.stderr)
        if not args.quiet:
            print(f"{pair.target}: {_summary(result)}, {job.findings(result)}")
        if hints and job.guesses_colours():
            print(f"irkit: {hints.pop()}", file=sys.stderr)

    batch.run(work)


def _advice(result: Result) -> str:
    if result.rounds < result.network_calls:
        return "It is the solver's last iterate; --solver parallel goes on to the fixed point."
    return "It does not explain its input. Try the default method, or allow for more --noise."


def _summary(result: Result) -> str:
    height, width = result.image.shape[-2:]
    rounds = f" in {result.rounds} rounds" if result.rounds < result.network_calls else ""
    calls = f"{result.network_calls} network call{'s' * (result.network_calls != 1)}"
    return f"{height}×{width}, {calls}{rounds}"


def _read(pair: Pair, args: Namespace) -> Job:
    noise, damage = getattr(args, "noise", None), tasks.damage(args)
    if not is_stored(pair.source):
        damage.check()
        return Job.of(load_picture(pair.source), pair.own(damage), noise)
    if damage.task or damage.given():
        raise ValueError(f"{pair.source} holds its own operator. Leave out --task and its options.")
    stored = Measurement.load(pair.source)
    return Job(
        stored.y, stored.A, stored.noise if noise is None else noise, stored.shape, stored.like
    )
