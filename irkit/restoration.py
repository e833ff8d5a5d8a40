"""Restoring an image in one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from irkit.checks import choice
from irkit.ddnm import DDNM
from irkit.files import PathLike
from irkit.hardware import PRECISIONS, exact_arithmetic
from irkit.methods import find_method, find_solver
from irkit.noise import Seed
from irkit.noise_level import NoiseLevel
from irkit.operators import Identity, Operator
from irkit.posing import pose
from irkit.priors import Prior
from irkit.result import Result
from irkit.solvers import Solver
from irkit.value_range import warn_if_shifted


@torch.no_grad()
@exact_arithmetic()
def restore(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    *,
    method: str | DDNM | None = None,
    steps: int | None = None,
    noise: NoiseLevel | None = None,
    seed: Seed = 0,
    prior: Prior | PathLike = "tiny",
    solver: str | Solver | None = None,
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
        shape: The image's ``(C, H, W)``, where ``y`` does not tell it.
        device: By default a CUDA GPU if there is one, else the CPU.
        precision: Of the network. ``"auto"`` is bfloat16 for the sequential solver where the
            hardware has it; use ``"float32"`` where results are compared.
        progress: Show a progress bar.
    """
    sampler = find_method(method, steps, denoising=isinstance(A, Identity))
    engine = find_solver(solver, sampler)
    if choice("precision", precision, PRECISIONS) == "auto" and engine.iterative:
        precision = "float32"
    posed = pose(y, A, noise, shape, device)

    chain = sampler.chain(posed.prepare(prior, precision), posed.problem.from_unit_range(), seed)
    solved = engine.solve(chain, progress=progress)
    image, met = posed.finish(solved.x_0)
    if not (isinstance(A, Operator) and A.picture):
        warn_if_shifted(image)
    return Result(image, solved.network_calls, solved.rounds, solved.converged and met, posed.noise)
