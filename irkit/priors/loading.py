"""Finding a prior by name or file."""

from pathlib import Path

from irkit.files import PathLike
from irkit.priors.base import Prior
from irkit.priors.network import NetworkPrior
from irkit.priors.weights import load_network

BUNDLED = Path(__file__).parent.parent / "assets" / "tiny.safetensors"


def load_prior(source: PathLike = "tiny") -> Prior:
    """Load ``"tiny"``, the bundled prior, or a file written by ``irkit train``."""
    if not isinstance(source, str | Path):
        raise ValueError(f"The prior is a {type(source).__name__}. Give a Prior, a name or a path.")
    if source != "tiny" and not Path(source).is_file():
        raise FileNotFoundError(
            f"There is no prior '{source}'. Use 'tiny', or the path of a file from irkit train."
        )
    return NetworkPrior(load_network(BUNDLED if source == "tiny" else source))
