"""Restoring an image in one call."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from irkit.checks import choice
from irkit.ddnm import DDNM
from irkit.files import PathLike
from irkit.hardware import PRECISIONS, choose_device
from irkit.methods import find_method
from irkit.noise import Seed
from irkit.noise_level import NoiseLevel
from irkit.operators import Function, Operator
from irkit.operators.cg import least_squares
from irkit.operators.matrix import PINV_ITERATIONS, ClosedForm
from irkit.posing import pose
from irkit.priors import Prior, load_prior
from irkit.priors.grey import OnGrey
from irkit.problem import Problem
from irkit.result import Result

TOLERANCE = 1e-5  # How closely a noise-free result must reproduce its measurement.


@torch.no_grad()
def restore(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    *,
    method: str | DDNM | None = None,
    steps: int | None = None,
    noise: NoiseLevel | None = None,
    seed: Seed = 0,
    prior: Prior | PathLike = "tiny",
    solver: str = "sequential",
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
        solver: ``"sequential"`` takes the steps one after another.
        shape: The image's ``(C, H, W)``, where ``y`` does not tell it.
        device: By default a CUDA GPU if there is one, else the CPU.
        precision: Of the network. ``"auto"`` is bfloat16 where the hardware has it; use
            ``"float32"`` where results are compared.
        progress: Show a progress bar.
    """
    sampler = find_method(method, steps)
    choice("solver", solver, ("sequential",))
    choice("precision", precision, PRECISIONS)
    operator = A if isinstance(A, Operator) else Function(A, shape)
    problem, batched, levels = pose(y, operator, noise, shape, choose_device(device))

    denoiser = prior if isinstance(prior, Prior) else load_prior(prior)
    denoiser = denoiser.prepared(problem.space, precision)
    if problem.space.shape[0] == 1 and denoiser.channels == 3:
        denoiser = OnGrey(denoiser)
    chain = sampler.chain(denoiser, problem.from_unit_range(), seed)
    image, converged = _meet_measurement((chain.run(progress=progress) + 1) / 2, problem)

    return Result(
        image=(image if batched else image[0]).to(y.device).contiguous(),
        network_calls=len(chain.levels),
        rounds=len(chain.levels),
        converged=converged,
        noise=levels if batched else levels[0],
    )


def _meet_measurement(x: Tensor, problem: Problem) -> tuple[Tensor, bool]:
    """Project the noise-free images once more, in full and on [0, 1].

    This ends what the steps' few conjugate-gradient iterations began, and undoes the rounding of
    the change of range, so that known pixels come back bit for bit.
    """
    y, A, exact = problem.y, problem.A, problem.sigma_y == 0
    if not exact.any():
        return x, True
    exact = exact.view(-1, *[1] * (y.ndim - 1))
    residual = exact * (y - A(x))
    if isinstance(A, ClosedForm):
        x = x + A.pinv(residual)
    else:
        x = x + least_squares(
            A, A.adjoint, residual, iterations=PINV_ITERATIONS, enough=TOLERANCE / 2
        )
    miss = (exact * (y - A(x))).abs().max()
    return x, bool(miss <= TOLERANCE * y.abs().max().clamp(min=1))
