"""Reading damaged files, restoring each, and writing the results."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from irkit.cli import options, tasks
from irkit.cli.paths import is_stored, pair_files
from irkit.hardware import choose_device
from irkit.io.reading import load_picture, save_picture
from irkit.measurement import Measurement
from irkit.photo.job import Job
from irkit.priors import Prior, load_prior
from irkit.result import Result

NO_COLOURS = (
    "irkit: the bundled prior knows no objects, so it has kept the colours faint. Give --strokes "
    "or --reference, or a stronger prior such as --prior adm-imagenet."
)


def run_jobs(
    args: Namespace, work: Callable[[Job, Prior], Result], reads: Sequence[Path] = ()
) -> None:
    """Do ``work`` for each input. ``reads`` are further files that must not be written over."""
    device = choose_device(args.device)
    others = [*reads, *tasks.damage(args).files(), *filter(Path.is_file, [Path(args.prior)])]
    pairs = pair_files(args.inputs, args.output, suffix=".png", others=others, degrading=False)
    for source, _ in reversed(pairs):  # A bad file is refused now, not after the ones before it.
        with options.naming(source):
            job = _read(source, args)
            job.check(device)

    prior, hint = load_prior(args.prior), args.prior == "tiny" and "guide" not in args
    for source, target in pairs:
        with options.naming(source):
            job = job if source is pairs[0][0] else _read(source, args)
            result = work(job, prior)
        save_picture(job.picture_of(result), target)
        if not result.converged:
            print(f"irkit: {target} has not converged. {_advice(result)}", file=sys.stderr)
        if not args.quiet:
            height, width = result.image.shape[-2:]
            rounds = f" in {result.rounds} rounds" if result.rounds < result.network_calls else ""
            cost = f"{result.network_calls} network call{'s' * (result.network_calls != 1)}{rounds}"
            print(f"{target}: {height}×{width}, {cost}, {job.findings(result)}")
    if hint and job.guesses_colours() and not args.quiet:
        print(NO_COLOURS, file=sys.stderr)


def _advice(result: Result) -> str:
    if result.rounds < result.network_calls:
        return "It is the solver's last iterate; --solver parallel goes on to the fixed point."
    return "No image was found that gives its input exactly. Allow for noise, as with --noise 0.01."


def _read(source: Path, args: Namespace) -> Job:
    noise, damage = getattr(args, "noise", None), tasks.damage(args)
    if not is_stored(source):
        damage.check()
        return Job.of(load_picture(source), damage, noise)
    if damage.task or damage.given():
        raise ValueError(f"{source} holds its own operator. Leave out --task and its options.")
    stored = Measurement.load(source)
    return Job(stored.y, stored.A, stored.noise if noise is None else noise, stored.shape)
