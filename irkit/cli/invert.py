"""``irkit invert``: restore, and steer the result toward a guide image."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from irkit.cli import options, tasks


def add_arguments(parser: ArgumentParser) -> None:
    options.add_files(parser, "damaged images, measurement files, or folders of them")
    tasks.add_task(parser, sensing=False)
    parser.add_argument(
        "--guide",
        type=Path,
        required=True,
        metavar="IMAGE",
        help="another restoration to come close to, or a photo whose colours are wanted",
    )
    parser.add_argument(
        "--loss",
        choices=("l2", "swd", "lpips"),
        help="(default: swd for colorize and old-photo, else l2)",
    )
    parser.add_argument(
        "--optimiser",
        choices=("preconditioned", "implicit", "phantom"),
        help="(default: implicit under swd, else preconditioned)",
    )
    parser.add_argument("--iterations", type=int, default=25, metavar="N", help="(default: 25)")
    parser.add_argument("--rate", type=float, help="step size (default: the optimiser's own)")
    parser.add_argument("--steps", type=int, default=10, metavar="N", help="(default: 10)")
    options.add_seed(parser)
    options.add_prior(parser)
    options.add_device(parser)
    options.add_quiet(parser)


def run(args: Namespace) -> None:
    if args.task is not None:
        tasks.damage(args).check()

    from irkit.cli.jobs import run_jobs
    from irkit.inversion import invert
    from irkit.io.reading import load_picture
    from irkit.photo.job import Job
    from irkit.photo.tone import with_luma
    from irkit.priors import Prior
    from irkit.result import Result

    guide = load_picture(args.guide).on_white()
    loss = args.loss or ("swd" if tasks.damage(args).wants_colour() else "l2")

    def work(job: Job, prior: Prior) -> Result:
        if isinstance(job.noise, float) and job.noise:
            raise ValueError(f"It has noise of {job.noise:g}, but inversion needs a noise-free y.")
        names = ("optimiser", "iterations", "rate", "steps", "seed", "device")
        settings = {name: getattr(args, name) for name in names}
        result = invert(
            job.y,
            job.A,
            guide,
            loss=loss,
            shape=job.shape,
            prior=prior,
            progress=not args.quiet,
            **settings,
        )
        if not job.adds_colour():
            return result
        # The operator put the grey in the channel mean, but a file's grey is luma.
        return replace(result, image=with_luma(result.image, result.image.mean(0, keepdim=True)))

    run_jobs(args, work, reads=[args.guide])
