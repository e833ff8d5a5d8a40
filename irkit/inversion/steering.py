"""Steering a restoration toward a guide image, by choosing its starting noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.api.restorer import project
from irkit.ddnm import DDNM
from irkit.inputs.checking import check_input
from irkit.inputs.noise_level import is_sensitive_to_noise
from irkit.inputs.value_range import images_like
from irkit.inversion import gradients, losses, optimisers
from irkit.io.files import PathLike
from irkit.operators import Operator
from irkit.operators.function import as_operator
from irkit.priors import Prior, load_prior
from irkit.priors.loading import device_for
from irkit.priors.wrappers import Counted
from irkit.problem import Problem
from irkit.result import Result
from irkit.utils.checks import choice, number, whole_number
from irkit.utils.hardware import exact_arithmetic
from irkit.utils.progress import progress_bar
from irkit.utils.seeding import Seed
from irkit.utils.tensors import check_floats, check_image_shape

MAX_PIXELS = 2048**2
LOSSES = ("l2", "swd", "lpips")
RATES = {"preconditioned": 0.015, "implicit": 0.05, "phantom": 0.02}
COLOUR_RATE = 0.015  # Colour follows the lowest frequencies, which the chain amplifies most.


@dataclass(frozen=True, eq=False)
class Inversion(Result):
    """The best result that an inversion found.

    Attributes:
        x_T: The starting noise that gives it, always as a batch.
        losses: The mean loss of each iteration.
    """

    x_T: Tensor = field(repr=False, kw_only=True)
    losses: list[float] = field(repr=False, kw_only=True)


@torch.inference_mode(False)
@torch.no_grad()
@exact_arithmetic()
def invert(
    y: Tensor,
    A: Operator | Callable[[Tensor], Tensor],
    guide: Tensor,
    *,
    loss: str | losses.Loss = "l2",
    optimiser: str | None = None,
    iterations: int = 25,
    rate: float | None = None,
    steps: int = 10,
    eta: float = 0.0,
    seed: Seed = 0,
    prior: Prior | PathLike = "tiny",
    shape: Sequence[int] | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Inversion:
    """Of the DDNM restorations of a noise-free ``y``, find one that is close to ``guide``.

    Args:
        guide: An image in [0, 1], or one for each of a batch: another method's restoration, or a
            photo whose colours are wanted. Under ``"l2"`` it has the result's shape; otherwise it
            is resized to that.
        loss: ``"l2"``; the perceptual ``"swd"``, which needs no alignment and no download;
            ``"lpips"``; or a function of results and guides on [-1, 1] with one value an image.
        optimiser: ``"preconditioned"``; Adam on the exact ``"implicit"`` gradient; or Adam on the
            paper's ``"phantom"`` gradient. The first is the fastest, and the default, except under
            ``"swd"``: it fits that loss with blotches, so there the default is the second.
        iterations: Solves of the chain.
        rate: The optimiser's step size.
        steps: Of the chain.
        eta: DDNM's. Keep it small: fresh noise erases ``x_T``, and with it all control.

    The other arguments are those of :func:`irkit.restore`.

    Returns:
        A :class:`~irkit.Result` that also has ``losses``, with the loss at each iteration.
    """
    optimiser = optimiser or ("implicit" if loss == "swd" else "preconditioned")
    choice("optimiser", optimiser, RATES)
    whole_number("iterations", iterations, 1)
    matching = loss == "l2" and optimiser == "preconditioned"
    default = COLOUR_RATE if loss == "swd" else RATES[optimiser]
    default = optimisers.MATCHING_RATE if matching else default
    rate = default if rate is None else number("rate", rate, 0, 100, above=True)
    method = DDNM(eta, steps)
    given = check_input(y, as_operator(A, shape), 0.0, shape, device_for(prior, device))
    if math.prod(given.size) > MAX_PIXELS:
        raise ValueError(
            f"Inversion holds dozens of copies of the image, and takes {MAX_PIXELS / 1e6:.1f} "
            "megapixels at most. Use a crop, or for colours: irkit restore --reference."
        )
    if not given.A.linear or is_sensitive_to_noise(given):
        raise ValueError(
            f"Inversion trusts y exactly, which under {A} would keep or amplify its noise. "
            "Use it for super-resolution, inpainting or colorization."
        )
    given = given.with_y(given.visible())
    problem = Problem.of(given.y, given.A, 0.0, given.space.shape).from_unit_range()
    resized = guide if loss == "l2" else _resized(guide, problem.space.shape[1:])
    g = 2 * images_like("The guide", resized, problem.space, len(problem.y)) - 1
    distance = _find_loss(loss)
    if distance(g, g).shape != (len(g),):
        raise ValueError(f"The loss must give one value for each of the {len(g)} image(s).")

    counted = Counted(load_prior(prior).prepared(problem.space, "float32"))
    chain = method.chain(counted, problem, seed)
    objective = partial(_against, distance, g)
    if matching:
        trials = optimisers.match(chain, objective, g, rate)
    elif optimiser == "preconditioned" and loss == "lpips":
        trials = optimisers.match_then_descend(chain, objective, g, rate)
    elif optimiser == "preconditioned":
        trials = optimisers.descend_preconditioned(chain, objective, rate)
    else:
        trials = optimisers.descend(chain, objective, getattr(gradients, optimiser), rate)

    x_T, x_0, history = _best(islice(trials, iterations), iterations, progress=progress)
    image, explained = project(given, (x_0 + 1) / 2)
    calls, image, x_T = counted.calls(len(g)), image.to(y.device), x_T.to(y.device)
    result = Inversion(image, calls, calls, explained, [0.0] * len(g), x_T=x_T, losses=history)
    return result if given.batched else result.first()


def _best(
    trials: optimisers.Trials, count: int, *, progress: bool
) -> tuple[Tensor, Tensor, list[float]]:
    """Each image's ``x_T`` and result with the lowest loss, and the mean loss of every trial."""
    best: tuple[Tensor, ...] = ()
    history = []
    with progress_bar("Inverting", count, shown=progress) as bar:
        for x_T, x_0, loss in trials:
            trial = x_T, x_0, loss.view(-1, 1, 1, 1)
            best = best or trial
            best = tuple(
                new.where(trial[2] < best[2], old) for new, old in zip(trial, best, strict=True)
            )
            history.append(loss.mean())
            bar.update()
    return best[0], best[1], torch.stack(history).tolist()


def _against(distance: losses.Loss, guide: Tensor, x_0: Tensor) -> Tensor:
    return distance(x_0, guide)


def _find_loss(loss: str | losses.Loss) -> losses.Loss:
    return loss if callable(loss) else getattr(losses, choice("loss", loss, LOSSES))


def _resized(guide: Tensor, size: Sequence[int]) -> Tensor:
    check_floats("The guide", guide)
    check_image_shape("The guide", guide.shape)
    batch = guide.reshape(-1, *guide.shape[-3:])
    return F.interpolate(batch, tuple(size), mode="bilinear", antialias=True)
