"""Restoration methods and solvers by name, and the default method."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from irkit.chain import Sequential, Solver
from irkit.ddnm import DDNM
from irkit.deqir import DeqIR
from irkit.fast import Fast
from irkit.guidance import CDDB, DDPG, DDRM, DPS, DiffPIR, PiGDM
from irkit.method import Sampler
from irkit.parallel import Parallel
from irkit.utils.checks import choice

METHODS: dict[str, Sampler] = {
    "fast": Fast(),
    "ddnm": DDNM(),
    "ddrm": DDRM(),
    "dps": DPS(),
    "pigdm": PiGDM(),
    "cddb": CDDB(),
    "ddpg": DDPG(),
    "diffpir": DiffPIR(),
    "deqir": DeqIR(),
}
EQUS = {"equs": {"equivariance": "flip"}, "equs+": {"equivariance": "flip", "grid": "tas"}}
SOLVERS = {"sequential": Sequential(), "parallel": Parallel()}


def find_method(
    method: str | Sampler | None,
    *,
    published: Mapping[str, Mapping[str, Any]] | None = None,
    **changes: Any,
) -> Sampler:
    """The settings that ``method`` stands for, with the ``changes`` that are not ``None``.

    A name may add EquS and settings, as in ``"ddrm-equs+"`` or ``"dps:steps=100,zeta=0.5"``.
    ``published`` holds a task's own settings for each method.
    """
    changes = {name: value for name, value in changes.items() if value is not None}
    if method is None:
        method = METHODS["fast"]
    elif not isinstance(method, Sampler):
        name, _, written = str(method).partition(":")
        name = f"ddnm-{name}" if name in EQUS else name
        name, dash, variant = name.partition("-")
        if name not in METHODS or (dash and variant not in EQUS):
            choice("method", method, [*METHODS, *EQUS])
        method = METHODS[name]
        changes = {
            **(published or {}).get(name, {}),
            **EQUS.get(variant, {}),
            **_read_settings(written),
            **changes,
        }
    for setting in changes:
        if setting not in (known := _settings(method)):
            raise ValueError(
                f"{type(method).__name__} has no setting {setting!r}. "
                f"It has {', '.join(map(repr, known))}."
            )
        if isinstance(getattr(method, setting), bool) and not isinstance(changes[setting], bool):
            raise ValueError(f"{setting} is {changes[setting]!r}. Use true or false.")
    return replace(method, **changes) if changes else method


def find_solver(solver: str | Solver | None, method: Sampler | None) -> Solver:
    """The solver that ``solver`` stands for; by default the method's own."""
    if solver is None:
        return method.solver if method else Sequential()
    return solver if isinstance(solver, Solver) else SOLVERS[choice("solver", solver, SOLVERS)]


def _settings(method: Sampler) -> list[str]:
    return [field.name for field in fields(method) if field.init]


def _read_settings(text: str) -> dict[str, Any]:
    """From ``"steps=100,grid=tas"`` to a dictionary. What is no JSON value is a name."""
    settings = {}
    for name, _, value in (part.partition("=") for part in re.split(r",(?![^[]*])", text) if part):
        try:
            settings[name.strip()] = json.loads(value.lower())
        except json.JSONDecodeError:
            settings[name.strip()] = value.strip()
    return settings
