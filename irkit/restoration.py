"""Restoring an image in one call."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from irkit.checks import choice, whole_number
from irkit.equivariant import Equivariance
from irkit.files import PathLike
from irkit.hardware import PRECISIONS, choose_device, exact_arithmetic
from irkit.images import MAX_FILE_PIXELS
from irkit.method import Method
from irkit.methods import find_method, find_solver
from irkit.noise import Seed, seeds_for
from irkit.noise_level import NoiseLevel, noise_levels
from irkit.operators import Identity, Mask, Operator
from irkit.operators.function import as_operator
from irkit.posing import Posed, image_space, pose
from irkit.priors import Prior, load_prior
from irkit.progress import progress_bar
from irkit.regions import Photo, around_holes, in_tiles
from irkit.result import Result
from irkit.solvers import Solver
from irkit.solving import Restorer
from irkit.tiles import Box
from irkit.value_range import warn_if_shifted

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
    noise: NoiseLevel | None = None,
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
        noise: The deviation of the noise in ``y``, on [0, 1]; one, or one for each image. ``0``
            trusts ``y`` exactly. ``None`` estimates it for denoising, enlarging and deblurring, and
            takes 0 elsewhere.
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
        tile: The side of the pieces that a large photo is restored in. Memory grows with its area.
        progress: Show a progress bar.
    """
    changes = {"steps": steps, "equivariance": equivariance, "grid": grid}
    sampler = find_method(method, denoising=isinstance(A, Identity), published=None, **changes)
    engine = find_solver(solver, sampler)
    choice("precision", precision, PRECISIONS)
    A = as_operator(A, shape)
    if photos := large_photos(y, A, noise, shape, device, tile):
        seeds = seeds_for(seed, len(photos))
        restorer = Restorer(sampler, engine, load_prior(prior), precision)
        each = [
            _in_pieces(restorer, photo, level, own, progress=progress)
            for (photo, level), own in zip(photos, seeds, strict=True)
        ]
        return each[0] if y.ndim == 3 else Result.stacked(each)

    posed = pose(y, A, noise, shape, device)
    seeds = seeds_for(seed, len(posed.grey))
    result = Restorer(sampler, engine, load_prior(prior), precision)(
        posed, seeds, progress=progress
    )
    if not A.picture:
        warn_if_shifted(result.image)
    return result


def large_photos(
    y: Tensor,
    A: Operator,
    noise: NoiseLevel | None,
    shape: Sequence[int] | None,
    device: str | torch.device | None,
    tile: int = TILE,
) -> list[tuple[Photo, float]]:
    """The checked images of ``y`` with their noise levels, if they are to be restored in pieces."""
    space, tile = image_space(y, A, shape), whole_number("tile", tile, 128)
    pixels = space.shape[1] * space.shape[2]
    if pixels > MAX_FILE_PIXELS:
        raise ValueError(
            f"The restored image would be {space.shape[1]}×{space.shape[2]}, past the limit of "
            f"{MAX_FILE_PIXELS // 10**6} megapixels. Restore a crop, or use a smaller scale."
        )
    # Around holes, pieces save time long before they are needed to save memory.
    whole = min(tile, 512) if isinstance(A, Mask) else tile * 4 // 3
    if A.reach is None or max(space.shape[1:]) <= whole:
        return []
    batch = y.detach().reshape(-1, *y.shape[-3:])
    levels = [None] * len(batch) if noise is None else noise_levels(noise, len(batch)).tolist()
    for part in A.parts():
        if isinstance(part, Mask) and part.per_image and len(part.keep) != len(batch):
            raise ValueError(f"Got {len(part.keep)} masks for {len(batch)} image(s).")
    here = choose_device(device)
    photos = [Photo(one, A.for_rows([i]), space.shape, tile, here) for i, one in enumerate(batch)]
    return [(photo, photo.noise(level)) for photo, level in zip(photos, levels, strict=True)]


def _in_pieces(
    restorer: Restorer, photo: Photo, noise: float, seed: int, *, progress: bool
) -> Result:
    def solve(posed: Posed, number: int) -> Result:
        return restorer(posed, [seed + (number << 32)])

    def shown(boxes: list[Box]) -> Iterator[Box]:
        with progress_bar("Restoring in pieces", len(boxes), shown=progress) as bar:
            for box in boxes:
                yield box
                bar.update()

    if isinstance(photo.A, Mask) and noise == 0:
        least = max(restorer.prior.size or (0,))
        return around_holes(photo, photo.A.keep.view(photo.size), solve, shown, least)
    return in_tiles(photo, noise, solve, shown, project=restorer.method.projects)
