"""Zero-shot diffusion image restoration."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from irkit.ddim import DDIM, DDPM
    from irkit.ddnm import DDNM
    from irkit.images import load_image, save_image
    from irkit.measurement import Measurement, degrade
    from irkit.priors import load_prior
    from irkit.restoration import restore
    from irkit.result import Result
    from irkit.samples import sample_photo

__all__ = [
    "DDIM",
    "DDNM",
    "DDPM",
    "Measurement",
    "Result",
    "degrade",
    "load_image",
    "load_prior",
    "restore",
    "sample_photo",
    "save_image",
]

# Each name is imported on first use: torch takes seconds to load, and `irkit --help` needs none.
_HOMES = {
    "ddim": ("DDIM", "DDPM"),
    "ddnm": ("DDNM",),
    "images": ("load_image", "save_image"),
    "measurement": ("Measurement", "degrade"),
    "priors": ("load_prior",),
    "restoration": ("restore",),
    "result": ("Result",),
    "samples": ("sample_photo",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"irkit.{module}"), name)
    if name in ("ddim", "ddnm", "metrics", "operators", "priors", "schedule"):
        return import_module(f"irkit.{name}")
    raise AttributeError(f"module 'irkit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
