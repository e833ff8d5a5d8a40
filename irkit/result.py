"""What a restoration returns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import torch
from torch import Tensor

from irkit.inputs.noise_model import NoiseModel
from irkit.io.picture import Picture
from irkit.io.writing import encode


@dataclass(frozen=True, eq=False)
class Result:
    """A restored image and what it cost. A notebook shows it as a picture.

    Attributes:
        image: On [0, 1] but not clamped, with the rank, type and device of the measurement.
        network_calls: Images through the network for each restored image.
        rounds: Of the solver, which waits for the network once in each. In order, they are steps.
        converged: False if the solver stopped short of the fixed point, or if the result does not
            explain ``y``. With no noise, a method that projects must meet ``y`` to within 1e-5.
        noise: The noise level that was given or chosen; a list for a batch. An estimated one is
            that of white noise which is about as strong.
        noise_model: What was found in ``y``, if its noise was estimated; a list for a batch.
        plausible: False if the result looks like amplified noise, and not like its input.
    """

    image: Tensor = field(repr=False)
    network_calls: int
    rounds: int
    converged: bool
    noise: float | list[float]
    _: KW_ONLY
    noise_model: NoiseModel | list[NoiseModel] | None = None
    plausible: bool = True

    @staticmethod
    def stacked(results: Sequence["Result"]) -> "Result":
        """The results of single images as one batch, with the greatest of their costs."""
        models = [r.noise_model for r in results if isinstance(r.noise_model, NoiseModel)]
        return Result(
            torch.stack([result.image for result in results]),
            max(result.network_calls for result in results),
            max(result.rounds for result in results),
            all(result.converged for result in results),
            torch.tensor([result.noise for result in results], dtype=torch.float64).tolist(),
            noise_model=models or None,
            plausible=all(result.plausible for result in results),
        )

    def _repr_png_(self) -> bytes:
        batch = self.image.reshape(-1, *self.image.shape[-3:])
        return encode(Picture(torch.cat(list(batch[:8]), -1)))
