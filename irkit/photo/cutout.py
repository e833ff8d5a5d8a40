"""Cut-outs: a transparent pixel has a colour too, but an arbitrary one that must not count."""

from torch import Tensor

from irkit.utils.filters import pull_push


def fill_hidden(colour: Tensor, opacity: Tensor | None) -> Tensor:
    """Replace the colours of wholly transparent pixels by a smooth continuation of the others.

    Args:
        colour: ``(C, H, W)``. It is returned itself if nothing is hidden.
        opacity: ``(1, H, W)``, the weight of each pixel in the filling.
    """
    if opacity is None or opacity.min() > 0:
        return colour
    filled = pull_push((colour * opacity)[None], opacity[None], sweeps=2)[0]
    return colour.where(opacity > 0, filled)
