"""Finding a prior by name or file."""

import re
from pathlib import Path

from irkit.files import PathLike
from irkit.priors.base import Prior
from irkit.priors.network import NetworkPrior
from irkit.priors.pretrained import load_diffusers
from irkit.priors.weights import load_network

BUNDLED = Path(__file__).parent.parent / "assets" / "tiny.safetensors"


def load_prior(source: PathLike = "tiny") -> Prior:
    """Load a prior.

    ``source`` is ``"tiny"``, the bundled one; a file written by ``irkit train``; or the folder or
    Hugging Face id of a diffusers model.
    """
    if not isinstance(source, str | Path):
        raise ValueError(f"The prior is a {type(source).__name__}. Give a Prior, a name or a path.")
    if source == "tiny" or Path(source).is_file():
        return NetworkPrior(load_network(BUNDLED if source == "tiny" else source))
    if Path(source).is_dir() or _is_hub_id(source):
        return load_diffusers(source)
    raise FileNotFoundError(
        f"There is no prior '{source}'. Use 'tiny', a file from irkit train, or the folder or "
        "Hugging Face id of a diffusers model."
    )


def _is_hub_id(source: PathLike) -> bool:
    """Whether it reads ``owner/name``, and is no mistyped path, which must not be sent out."""
    return (
        isinstance(source, str)
        and re.fullmatch(r"\w[\w-]*/[\w.-]+", source) is not None
        and not source.endswith(".safetensors")
        and not Path(source).parent.is_dir()
    )
