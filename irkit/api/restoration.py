"""Restoring an image in one call."""

import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from irkit.api.methods import find_method, find_solver
from irkit.api.plausibility import IMPLAUSIBLE
from irkit.api.real_pictures import RealPictures
from irkit.api.solving import Restorer
from irkit.api.white_noise import WhiteNoise
from irkit.equivariant import Equivariance
from irkit.inputs.noise_level import NoiseLevel
from irkit.inputs.noise_model import NoiseModel
from irkit.inputs.value_range import warn_if_shifted
from irkit.io.files import PathLike
from irkit.method import Method
from irkit.operators import Blur, Identity, Operator
from irkit.operators.function import as_operator
from irkit.priors import Prior, load_prior
from irkit.result import Result
from irkit.solvers import Solver
from irkit.utils.checks import choice
from irkit.utils.hardware import PRECISIONS, exact_arithmetic
from irkit.utils.streams import Seed

TILE = 768


@torch.inference_mode(False)  # Some methods differentiate the network.
@torch.no_grad()
@exact_arithmetic()
def restore(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    *,
    method: str | Method | None = None,
    steps: int | None = None,
    noise: NoiseLevel | NoiseModel | None = None,
    seed: Seed = 0,
    prior: Prior | PathLike = "tiny",
    solver: str | Solver | None = None,
    equivariance: str | Equivariance | None = None,
    grid: str | Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    device: str | torch.device | None = None,
    precision: str = "auto",
    tile: int = TILE,
    progress: bool = True,
) -> Result:
    """Return a likely image that the degradation ``A`` turns into ``y``.

    Args:
        y: The measurement of one image in [0, 1], or a batch of them. It is never changed.
        A: An operator, or a linear function of a batch of images.
        method: A name such as ``"ddnm"``, or an object with settings such as ``DDNM(eta=0.5)``.
            By default ``"fast"``, and for denoising a single network call.
        steps: Replaces the method's own number of steps.
        noise: The standard deviation of white noise in ``y``, on [0, 1]; one, or one for each
            image. ``0`` trusts ``y`` exactly. ``None`` estimates noise of any kind for denoising,
            enlarging and deblurring, and takes 0 elsewhere. The answer of
            :func:`irkit.estimate_noise` has that noise removed under a mask too.
        seed: One for all images, or one for each. No image's draws depend on the rest of its batch.
        prior: A prior, or what :func:`irkit.load_prior` takes.
        solver: ``"sequential"``, ``"parallel"``, or an object such as ``Parallel(window=10)``. By
            default DeqIR uses its own, and all other methods the first.
        equivariance: Replaces the method's own: ``"flip"``, another name, or an object.
        grid: Replaces the method's own: ``"uniform"``, ``"tas"``, ``"root"`` or falling times.
        shape: The image's ``(C, H, W)``, where ``y`` does not tell it.
        device: By default a CUDA GPU if there is one, else the CPU.
        precision: Of the network. ``"auto"`` is bfloat16 for the sequential solver where the
            hardware has it; use ``"float32"`` where results are compared.
        tile: The side of the pieces that a large photo is restored in. Memory grows with its area.
        progress: Show a progress bar.
    """
    changes = {"steps": steps, "equivariance": equivariance, "grid": grid}
    sampler = find_method(method, denoising=isinstance(A, Identity), published=None, **changes)
    engine = find_solver(solver, sampler)
    choice("precision", precision, PRECISIONS)
    A = as_operator(A, shape)
    work = check_input(y, A, noise, shape, device, tile)
    restorer = Restorer(sampler, engine, load_prior(prior), precision)
    result = work.restore(restorer, seed, progress=progress)
    if not A.picture:
        warn_if_shifted(result.image)
    elif not result.plausible:
        warnings.warn(f"{IMPLAUSIBLE} Give a higher noise level, or none.", stacklevel=5)
    return result


def check_input(
    y: Tensor,
    A: Operator,
    noise: NoiseLevel | NoiseModel | None,
    shape: Sequence[int] | None,
    device: str | torch.device | None,
    tile: int = TILE,
) -> RealPictures | WhiteNoise:
    """Refuse what :func:`restore` would, with no call of the prior. The rest is ready for it."""
    blurs = any(isinstance(part, Blur) for part in A.parts())
    shows_noise = A.picture and (blurs or A.scale > 1 or isinstance(A, Identity))
    if isinstance(noise, NoiseModel) or (noise is None and shows_noise):
        return RealPictures(y, A, noise, shape, device, tile)
    return WhiteNoise(y, A, noise, shape, device, tile)
