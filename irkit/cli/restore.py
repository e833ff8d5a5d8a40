"""``irkit restore``: from damaged files to restored ones."""

from argparse import ArgumentParser, Namespace

from irkit.cli import options, tasks


def add_arguments(parser: ArgumentParser) -> None:
    options.add_files(parser, "damaged images, measurement files, or folders of them")
    tasks.add_task(parser, sensing=False)
    parser.add_argument(
        "--method",
        help="ddnm, ddrm, dps, pigdm, cddb, ddpg, diffpir, deqir, equs or equs+, with any "
        "settings as in ddnm:eta=1,equivariance=flip (default: the best one measured)",
    )
    parser.add_argument("--steps", type=int, metavar="N", help="(default: the method's own)")
    options.add_solver(parser)
    options.add_noise(parser, "estimated for denoise and deblur, else 0")
    options.add_seed(parser)
    options.add_prior(parser)
    options.add_precision(parser)
    options.add_device(parser)
    options.add_quiet(parser)


def run(args: Namespace) -> None:
    if args.task is not None:
        tasks.check_task(args)

    from irkit.cli.jobs import Job, run_jobs
    from irkit.methods import find_method, find_solver
    from irkit.priors import Prior
    from irkit.restoration import restore
    from irkit.result import Result

    find_solver(
        args.solver, find_method(args.method, steps=args.steps)
    )  # Refuses unknown names now.

    def work(job: Job, prior: Prior) -> Result:
        names = ("method", "steps", "solver", "seed", "device", "precision")
        settings = {name: getattr(args, name) for name in names}
        return restore(
            job.y,
            job.A,
            noise=job.noise,
            shape=job.shape,
            prior=prior,
            progress=not args.quiet,
            **settings,
        )

    run_jobs(args, work)
