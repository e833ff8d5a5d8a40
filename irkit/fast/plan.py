"""A plan: the fitted weights of the fast method for one prior, and their file."""

import math
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from torch import Tensor

from irkit.fast.conditions import EXACT, FAMILIES, Conditions
from irkit.fast.weights import Weights, cautious, lengthened
from irkit.io.files import ASSETS, PathLike
from irkit.io.storage import Format

PLAN = Format("plan", version=1)
REACH = 1.6  # A fit serves the problems within this distance of its task.


@dataclass(frozen=True, eq=False)
class Fit:
    """The weights for one task and one number of steps.

    Attributes:
        task: Its name, for people. A problem is matched by the ``conditions`` alone.
        tables: ``(2, steps, 10)``: the :class:`~irkit.fast.weights.Weights` at temperature 0,
            which were fitted for the lowest error, and those at temperature 1.
    """

    task: str
    conditions: Conditions
    tables: Tensor = field(repr=False)

    @property
    def steps(self) -> int:
        return self.tables.shape[1]

    def table(self, conditions: Conditions, steps: int, temperature: float = 1.0) -> Tensor:
        """The weights, adapted to a problem that may differ from the fitted one."""
        table = self.tables[0].lerp(self.tables[1], temperature)
        # The rows balance each other, so all their noise levels follow the noise of y together.
        ratio = math.hypot(conditions.noise, 0.01) / math.hypot(self.conditions.noise, 0.01)
        Weights.of(table).log_sigma.add_(0.9 * math.log(ratio))
        if conditions.noise > EXACT:
            table = cautious(table, self.conditions.distance(conditions))
        return lengthened(table, conditions, steps)


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Step weights for the fast method, as :func:`irkit.tune` fits them.

    Attributes:
        prior: The identity of the prior that they were fitted for.
        fits: One for each task and number of steps.
    """

    prior: str
    fits: tuple[Fit, ...] = ()

    def nearest(self, conditions: Conditions, steps: int) -> Fit | None:
        """The fit of at most ``steps`` that suits a problem best, if any is near enough."""

        def cost(fit: Fit) -> float:
            return fit.conditions.distance(conditions) + math.log(steps / fit.steps)

        near = (fit for fit in self.fits if fit.conditions.distance(conditions) < REACH)
        return min((fit for fit in near if fit.steps <= steps), key=cost, default=None)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the plan to a safetensors file, and replace another plan only if ``overwrite``."""
        if Path(path).exists() and not is_plan(path):
            raise ValueError(f"{path} exists and is not a plan. Choose another name.")
        if Path(path).exists() and not overwrite:
            raise ValueError(f"{path} exists. Choose another name, or pass overwrite=True.")
        fits = [{"task": fit.task, **fit.conditions._asdict()} for fit in self.fits]
        tables = {str(i): fit.tables for i, fit in enumerate(self.fits)}
        PLAN.save(path, tables, {"prior": self.prior, "fits": fits})

    @classmethod
    def load(cls, path: PathLike) -> "Plan":
        """Read a plan that :meth:`save` or ``irkit tune`` wrote."""
        tables, settings = PLAN.load(path)
        try:
            fits = tuple(
                Fit(fit.pop("task"), Conditions(**fit), tables[str(i)].float())
                for i, fit in enumerate(settings["fits"])
            )
            if all(map(_is_sound, fits)):
                return cls(settings["prior"], fits)
        except (KeyError, TypeError, IndexError):
            pass
        raise ValueError(f"The plan {path} is damaged. Run irkit tune again.")

    def __repr__(self) -> str:
        tasks = ", ".join(f"{fit.task} in {fit.steps} steps" for fit in self.fits)
        return f"Plan({tasks}; for {self.prior})"


def is_plan(path: PathLike) -> bool:
    try:
        return bool(PLAN.load(path))
    except (ValueError, FileNotFoundError):
        return False


@cache
def bundled_plans() -> dict[str, Plan]:
    """The plans that come with irkit, by the identity of their priors."""
    plans = map(Plan.load, sorted(ASSETS.glob("plan-*.safetensors")))
    return {plan.prior: plan for plan in plans}


def _is_sound(fit: Fit) -> bool:
    family, *numbers = fit.conditions
    return (
        fit.tables.shape == (2, fit.steps, len(Weights._fields))
        and bool(fit.tables.isfinite().all())
        and family in FAMILIES
        and min(numbers) >= 0
    )
