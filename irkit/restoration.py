"""Restoring an image in one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from irkit.checks import choice
from irkit.equivariant import Equivariance
from irkit.files import PathLike
from irkit.hardware import PRECISIONS, exact_arithmetic
from irkit.method import Method
from irkit.methods import find_method, find_solver
from irkit.noise import Seed
from irkit.noise_level import NoiseLevel
from irkit.operators import Identity, Operator
from irkit.posing import Posed, pose
from irkit.priors import Prior
from irkit.result import Result
from irkit.solvers import Solver
from irkit.value_range import warn_if_shifted


@torch.inference_mode(False)  # Some methods differentiate the network.
@torch.no_grad()
@exact_arithmetic()
def restore(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    *,
    method: str | Method | None = None,
    steps: int | None = None,
    noise: NoiseLevel | None = None,
    seed: Seed = 0,
    prior: Prior | PathLike = "tiny",
    solver: str | Solver | None = None,
    equivariance: str | Equivariance | None = None,
    grid: str | Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    device: str | torch.device | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> Result:
    """Return a likely image that the degradation ``A`` turns into ``y``.

    Args:
        y: The measurement of one image in [0, 1], or a batch of them. It is never changed.
        A: An operator, or a linear function of a batch of images.
        method: A name such as ``"ddnm"``, or an object with settings such as ``DDNM(eta=0.5)``.
        steps: Replaces the method's own number of steps.
        noise: The deviation of the noise in ``y``, on [0, 1]; one, or one for each image. ``0``
            trusts ``y`` exactly. ``None`` estimates it for denoising and for operators that would
            amplify it, such as blurs, and takes 0 elsewhere.
        seed: One for all images, or one for each. No image depends on the others of its batch.
        prior: A prior, or what :func:`irkit.load_prior` takes.
        solver: ``"sequential"``, ``"parallel"``, or an object such as ``Parallel(window=10)``. By
            default DeqIR uses its own, and all other methods the first.
        equivariance: Replaces the method's own: ``"flip"``, another name, or an object.
        grid: Replaces the method's own: ``"uniform"``, ``"tas"``, ``"root"`` or falling times.
        shape: The image's ``(C, H, W)``, where ``y`` does not tell it.
        device: By default a CUDA GPU if there is one, else the CPU.
        precision: Of the network. ``"auto"`` is bfloat16 for the sequential solver where the
            hardware has it; use ``"float32"`` where results are compared.
        progress: Show a progress bar.
    """
    changes = {"steps": steps, "equivariance": equivariance, "grid": grid}
    sampler = find_method(method, denoising=isinstance(A, Identity), published=None, **changes)
    engine = find_solver(solver, sampler)
    choice("precision", precision, PRECISIONS)
    posed = pose(y, A, noise, shape, device)
    result = solve(posed, sampler, engine, prior, precision, seed, progress=progress)
    if not (isinstance(A, Operator) and A.picture):
        warn_if_shifted(result.image)
    return result


def solve(
    posed: Posed,
    method: Method,
    solver: Solver,
    prior: Prior | PathLike,
    precision: str,
    seed: Seed,
    *,
    progress: bool = False,
) -> Result:
    """:func:`restore`, for arguments that are checked already."""
    ready = posed.prepare(prior, solver.precision(precision))
    chain = method.chain(ready, posed.problem.from_unit_range(), seed)
    solved = solver.solve(chain, progress=progress)
    image, met = posed.finish(solved.x_0, project=method.projects)
    calls = chain.calls * solved.network_calls
    return Result(image, calls, solved.rounds, solved.converged and met, posed.noise)
