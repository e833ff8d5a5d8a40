"""Solving all the steps of a chain at once, in a few rounds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.anderson import TriangularAnderson
from irkit.chain import Chain, Solver
from irkit.result import Result
from irkit.schedule import Level
from irkit.spectral import GaussianModel
from irkit.step import Rule, Step
from irkit.unrolled import linear_part
from irkit.utils.checks import choice, number, whole_number
from irkit.utils.progress import progress_bar

WINDOW_VALUES = 2**23  # By default a window holds this many numbers: 42 states of 256×256.
FEW_VALUES = 192  # An 8×8 RGB image.
PER_STATE = 0.1  # A state has converged at this fraction of the tolerance, as errors add up.


class Round(NamedTuple):
    """The guesses after a round.

    Attributes:
        states: Those of the states ``first + 1`` onwards, where state 0 is ``x_T``.
        first: The states up to this one had converged before the round.
        done: The result is ``states[-1]``.
    """

    states: Tensor
    first: int
    done: bool


@dataclass(frozen=True)
class Parallel(Solver):
    r"""Take every step from the current guesses at once, then carry the changes down the chain.

    .. math:: X_{k+1}^\text{new} = \text{step}_k(X_k) + J_k (X_k^\text{new} - X_k)

    Whatever the linear maps :math:`J_k`, the sequential chain is the only fixed point, and each
    round makes at least one more state exact. The closer they are to the steps' Jacobians, the
    closer this is to Newton's method. Anderson then mixes the new states with the last rounds'.

    Attributes:
        window: The most states in a round, which bounds memory. By default, as many as hold
            8 million values.
        tolerance: Stop once a round moves the result by less than this, and the states' residuals
            could not move it farther. It is a root mean square on [-1, 1]; 0.005 is 52 dB.
        memory: Rounds that Anderson mixes. 1 turns it off.
        carry: :math:`J_k` is the step's Jacobian with the ``"gaussian"`` model for a network; or
            with the network's output held ``"fixed"``, which is Proposition 1; or ``"none"``,
            which is Jacobi iteration.
    """

    window: int | None = None
    tolerance: float = 5e-3
    memory: int = 4
    carry: str = "gaussian"

    def __post_init__(self) -> None:
        if self.window is not None:
            whole_number("window", self.window, 1)
        number("tolerance", self.tolerance, 0, 1)
        whole_number("memory", self.memory, 1)
        choice("carry", self.carry, ("gaussian", "fixed", "none"))

    @torch.no_grad()
    def solve(self, chain: Chain, *, progress: bool = False) -> Result:
        calls = count = 0
        with progress_bar("Solving", None, shown=progress) as bar:
            for last in self.rounds(chain):
                calls, count = calls + len(last.states), count + 1
                bar.update()
        image = (chain.step.image_of(last.states[-1]) + 1) / 2
        return Result(image, calls, count, bool(image.isfinite().all()))

    def rounds(self, chain: Chain, x_T: Tensor | None = None) -> Iterator[Round]:
        """Yield the guesses after each round, until the result is known."""
        self.check(chain)
        x = chain.first_state(x_T)  # The last state that has converged.
        T, window = len(chain.levels), self.window or max(1, WINDOW_VALUES // x.numel())
        model, anderson = self._model(chain), TriangularAnderson(self.memory)
        first, guesses = 0, x[None][:0]  # That state's number, and the guesses of those after it.
        while True:
            X = self._fill_window(chain, model, [x, *guesses], first, min(T, first + window))
            levels = chain.levels[first : first + len(X) - 1]

            # The equation. Step k starts from X[k], and both old[k] and new[k] are for state k + 1.
            old, new = X[1:], chain.step_all(X[:-1], first)  # All steps share one network batch.
            bounds = error_bound(chain.step.rule, chain.step.image_of(new - old), levels)
            if self.carry != "none":
                carry_down(model, new, old, levels[1:])  # Adds the terms with J_k.
            errors = torch.maximum(rms(new - old), bounds).tolist()
            new = anderson(old, new)

            count, result_is_close = self._converged(errors, chain.step.image_of(x)[0].numel())
            done = first + len(new) == T and (result_is_close or count == len(new))
            yield Round(new, first, done)
            if done:
                return
            # The window moves on, past the states that have converged.
            x, guesses, first = new[count - 1], new[count:], first + count
            anderson.forget(count)

    def _fill_window(
        self, chain: Chain, model: Step, guesses: list[Tensor], first: int, last: int
    ) -> Tensor:
        """The ``guesses`` from state ``first`` on, with first guesses for those up to ``last``."""
        for k in range(first + len(guesses) - 1, last):
            x = guesses[-1]
            guesses.append(
                model(x, chain.levels[k], chain.noise(k)) if self.carry == "gaussian" else x
            )
        return torch.stack(guesses)

    def _converged(self, errors: list[float], values: int) -> tuple[int, bool]:
        """How many states have converged, and whether the last is close enough to stop at."""
        # The other carries converge slowly, and a few pixels can stop moving by chance. There a
        # small change says nothing of the error, so every state has to converge, and closely.
        may_stop_early = self.carry == "gaussian" and values >= FEW_VALUES
        tolerance = self.tolerance * (PER_STATE if may_stop_early else PER_STATE / 100)
        # The first step started from a converged state, so it is exact. Each further one is as
        # good as the state that it started from.
        moving = (k for k, error in enumerate(errors) if error > tolerance)
        count = min(next(moving, len(errors)) + 1, len(errors))
        return count, may_stop_early and errors[-1] <= self.tolerance

    def _model(self, chain: Chain) -> Step:
        """The chain's own step, with something linear in place of the network."""
        if self.carry == "gaussian":
            return replace(chain.step, prior=GaussianModel(chain.noise.space))
        return replace(chain.step, prior=lambda x_t, level: torch.zeros_like(x_t))


def carry_down(model: Step, new: Tensor, old: Tensor, levels: Level) -> None:
    """Add to each state of ``new`` what the change of the one before it does, by ``model``."""
    zero, z = torch.zeros_like(new[0]), torch.zeros_like(model.image_of(new[0]))
    for k, level in enumerate(levels):
        # The model's step is affine, so this difference is its Jacobian times the change.
        new[k + 1] += model(new[k] - old[k], level, z) - model(zero, level, z)


def error_bound(rule: Rule, residuals: Tensor, levels: Level) -> Tensor:
    """How far each state would move if the network kept all that the residuals before it add.

    A small change of the result proves little by itself. The network keeps some broad errors, such
    as a colour cast, that the Gaussian model would forget, and they creep down the chain by a few
    states a round. Fine errors it mostly does forget, so they count for an eighth.
    """
    level = levels.stacked()
    scaled = residuals / level.a_next
    carried = linear_part(rule, scaled.cumsum(0) - scaled, level)
    broad = F.avg_pool2d(carried.flatten(0, 1), 8, ceil_mode=True).unflatten(0, carried.shape[:2])
    return torch.maximum(rms(broad), rms(carried) / 8)


def rms(X: Tensor) -> Tensor:
    """The root mean square of each state, in the batch's worst image."""
    return X.flatten(2).square().mean(2).amax(1).sqrt()
