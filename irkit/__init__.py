"""Zero-shot diffusion image restoration."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from irkit.api.measurement import Measurement, degrade
    from irkit.api.restoration import restore
    from irkit.ddim import DDIM, DDPM
    from irkit.ddnm import DDNM
    from irkit.deqir import DeqIR
    from irkit.equivariant import Equivariance
    from irkit.evaluation import Evaluation, evaluate
    from irkit.fast import Fast
    from irkit.guidance import CDDB, DDPG, DDRM, DPS, DiffPIR, PiGDM
    from irkit.inputs.estimation import estimate_blur, estimate_noise
    from irkit.inputs.noise_model import NoiseModel
    from irkit.inversion import invert
    from irkit.io.reading import load_image
    from irkit.io.samples import sample_photo
    from irkit.io.writing import save_image
    from irkit.parallel import Parallel
    from irkit.photo.colour import colorize
    from irkit.photo.drawn import load_mask
    from irkit.photo.old import restore_old_photo
    from irkit.priors import load_prior
    from irkit.result import Result

__all__ = [
    "CDDB",
    "DDIM",
    "DDNM",
    "DDPG",
    "DDPM",
    "DDRM",
    "DPS",
    "DeqIR",
    "DiffPIR",
    "Equivariance",
    "Evaluation",
    "Fast",
    "Measurement",
    "NoiseModel",
    "Parallel",
    "PiGDM",
    "Result",
    "colorize",
    "degrade",
    "estimate_blur",
    "estimate_noise",
    "evaluate",
    "invert",
    "load_image",
    "load_mask",
    "load_prior",
    "restore",
    "restore_old_photo",
    "sample_photo",
    "save_image",
]

# Each name is imported on first use: torch takes seconds to load, and `irkit --help` needs none.
_HOMES = {
    "ddim": ("DDIM", "DDPM"),
    "ddnm": ("DDNM",),
    "deqir": ("DeqIR",),
    "equivariant": ("Equivariance",),
    "evaluation": ("Evaluation", "evaluate"),
    "fast": ("Fast",),
    "guidance": ("CDDB", "DDPG", "DDRM", "DPS", "DiffPIR", "PiGDM"),
    "inputs.estimation": ("estimate_blur", "estimate_noise"),
    "inputs.noise_model": ("NoiseModel",),
    "inversion": ("invert",),
    "parallel": ("Parallel",),
    "io.reading": ("load_image",),
    "io.writing": ("save_image",),
    "api.measurement": ("Measurement", "degrade"),
    "photo.colour": ("colorize",),
    "photo.drawn": ("load_mask",),
    "photo.old": ("restore_old_photo",),
    "priors": ("load_prior",),
    "api.restoration": ("restore",),
    "result": ("Result",),
    "io.samples": ("sample_photo",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"irkit.{module}"), name)
    if not name.startswith("_") and find_spec(f"irkit.{name}"):
        return import_module(f"irkit.{name}")
    raise AttributeError(f"module 'irkit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
