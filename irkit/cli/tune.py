"""``irkit tune``: fit the fast method's step weights to your own prior, damage and pictures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irkit.cli import options, tasks
from irkit.photo.damage import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="clean pictures like those that you will restore")
    add("-o", "--output", metavar="PLAN", default="plan.safetensors", help="(default: %(default)s)")
    group = parser.add_argument_group("the damage")
    group.add_argument(
        "--task",
        dest="tasks",
        metavar="T",
        nargs="+",
        action="extend",
        required=True,
        help="names as for evaluate, such as sr4 or cs25@0.05; or one task as for degrade, with "
        "the options below",
    )
    tasks.add_settings(group, sensing=True)
    options.add_noise(parser, "the task's own; 0.01 for deblur, else 0")
    add("--steps", type=int, metavar="N", help="network calls (default: 4, or 8 for wide holes)")
    add("--iterations", type=int, metavar="N", help="of the optimiser, per task (default: 600)")
    add(
        "--perceptual",
        type=float,
        metavar="W",
        help="weight of LPIPS beside the squared error; 0 needs no download (default: 3)",
    )
    add("--size", type=int, metavar="N", help="side of the crops (default: the prior's, or 96)")
    add("--overwrite", action="store_true", help="replace a plan that is there")
    options.add_prior(parser)
    options.add_seed(parser)
    options.add_device(parser)
    options.add_quiet(parser)


def run(args: Namespace) -> None:
    from irkit import tasks as named
    from irkit.api.real_noise import AFTER_BLUR
    from irkit.fast.plan import is_plan
    from irkit.io.files import check_writable
    from irkit.photo.job import operator_for
    from irkit.training.plans import tune

    output = check_writable(args.output)
    if output.exists() and not is_plan(output):
        raise ValueError(f"{output} exists and is not a plan. Choose another output with -o.")
    if output.exists() and not args.overwrite:
        raise ValueError(f"{output} exists. Choose another output with -o, or add --overwrite.")
    chosen = args.tasks
    damage = tasks.damage(Namespace(**vars(args), task=chosen[0], colorize=None))
    if damage.given() or (damage.task in TASKS and len(chosen) == 1):
        if len(chosen) > 1 or damage.task not in TASKS:
            raise ValueError(f"With its options, --task takes just one of {', '.join(TASKS)}.")
        damage.check()
        if damage.task == "deblur" and damage.blur is None and damage.kernel is None:
            raise ValueError("--task deblur needs --blur or --kernel here.")
        if damage.mask and Path(damage.mask).is_dir():
            raise ValueError(f"{damage.mask} is a folder. Give --mask one typical mask.")
        if damage.task == "denoise" or (damage.task == "old-photo" and not damage.given()):
            raise ValueError(f"--task {damage.task} alone takes one call, and needs no plan.")
        if damage.task == "deblur" and args.noise is None:
            args.noise = AFTER_BLUR[0]  # The least that restore allows for in a blurred photo.
        chosen = named.Task(damage.task, lambda side, seed: operator_for(damage, (side, side)), {})

    names = "noise", "prior", "steps", "iterations", "perceptual", "size", "seed", "device"
    settings = {name: value for name in names if (value := getattr(args, name)) is not None}
    plan = tune(args.folder, chosen, progress=not args.quiet, **settings)
    plan.save(output, overwrite=args.overwrite)
    if not args.quiet:
        print(f"{output}: {plan}. Use it with irkit restore --plan, and the same prior.")
