"""Making a prior serve images of another device, size or number of channels."""

from irkit.operators.matrix import Space
from irkit.priors.base import Prior
from irkit.priors.grey import OnGrey
from irkit.priors.tiled import Blended


def fitted(prior: Prior, space: Space, precision: str) -> Prior:
    """``prior``, ready for the images of ``space``."""
    ready = prior.prepared(space, precision)
    if ready.tileable and ready.size and ready.size != space.shape[1:]:
        ready = Blended(ready, (ready.size[0], ready.size[1]))
    return OnGrey(ready) if space.shape[0] == 1 and ready.channels == 3 else ready
