"""The sample photos that come with irkit. ``assets/CREDITS.md`` says whose they are."""

from torch import Tensor

from irkit.io.files import ASSETS
from irkit.io.reading import load_image
from irkit.utils.checks import choice

NAMES = ("astronaut", "cat", "coffee", "rocket")


def sample_photo(name: str = "astronaut") -> Tensor:
    """A 256×256 RGB photo that the bundled prior has never seen."""
    return load_image(ASSETS / f"{choice('name', name, NAMES)}.png")
