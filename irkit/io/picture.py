"""An image with all else that its file holds."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.io.colour import Chunks, tones_in_srgb
from irkit.io.metadata import Metadata

UNKNOWN_DENSITY = 72 / 25.4, 72 / 25.4  # What programs write where they know none.


class Scale(NamedTuple):
    """How a file of measured values stores them: as ``low + span * colour``, of type ``dtype``."""

    low: float
    span: float
    dtype: str

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        """The range that is to become [0, 1], of values whose type does not say what is white."""
        low, high, dtype = float(values.min()), float(values.max()), values.dtype.name
        strays = ((values < -0.1) | (values > 1.1)).mean()  # Noise takes a few past the ends.
        if values.dtype.kind == "f" and strays < 0.02 and low > -1 and 0.02 < high < 2:
            return cls(0.0, 1.0, dtype)
        # Starting at 0 and dividing by a power of two round nothing.
        low = 0.0 if 0 <= low <= high - low else low
        return cls(low, 2.0 ** math.ceil(math.log2(high - low or 1)), dtype)

    def colour_of(self, values: np.ndarray) -> Tensor:
        scaled = np.subtract(values, self.low, dtype="float64") / self.span
        return torch.from_numpy(scaled.clip(-1e30, 1e30).astype("float32", order="C"))


@dataclass(frozen=True, eq=False)
class Picture:
    """An image's colours, with what else its file holds that should outlive restoration.

    Attributes:
        colour: ``(C, H, W)`` in [0, 1], with one channel for grey and three for RGB.
        opacity: ``(1, H, W)`` in [0, 1], or ``None``.
        bits: 8 or 16 for each value.
        profile: The ICC profile that says which colours the values stand for.
        density: Pixels per millimetre, across and down.
        metadata: Its EXIF, XMP and IPTC data and its comments, by libvips' names for them.
        chunks: What a PNG says of its colours besides a profile.
        scale: Set if the file holds floats, or integers that have no white point.
        stored: Those very values, ``(C, H, W)``.
        imagej: The units of a microscope's pixels and values, by ImageJ's names for them.
        orientation: The EXIF orientation that was undone in reading it. 1 is upright.
        permissions: The most that a file made from it may allow.
    """

    colour: Tensor
    opacity: Tensor | None = None
    bits: int = 8
    profile: bytes | None = None
    density: tuple[float, float] = UNKNOWN_DENSITY
    metadata: Metadata = field(default_factory=dict, repr=False)
    chunks: Chunks = field(default_factory=dict, repr=False)
    scale: Scale | None = None
    stored: np.ndarray | None = field(default=None, repr=False)
    imagej: dict[str, Any] = field(default_factory=dict)
    orientation: int = 1
    permissions: int = 0o666

    def with_colour(self, colour: Tensor) -> "Picture":
        """This picture with other colours, which may have another size or channel count."""
        opacity, profile = self.opacity, self.profile
        if opacity is not None and opacity.shape[-2:] != colour.shape[-2:]:
            size = colour.shape[-2:]
            opacity = F.interpolate(opacity[None], size, mode="bilinear", antialias=True)[0]
        if profile and len(colour) != len(self.colour):  # A profile is for grey or for RGB.
            colour, profile = tones_in_srgb(colour, profile, len(self.colour)), None
        (h, w), (height, width) = self.colour.shape[-2:], colour.shape[-2:]
        density = self.density[0] * width / w, self.density[1] * height / h  # It prints as large.
        return replace(self, colour=colour, opacity=opacity, profile=profile, density=density)

    def scaled_for(self, keep: Tensor) -> "Picture":
        """This picture on a scale that ignores hot or missing pixels, where ``keep`` is false."""
        if self.stored is None or not keep.any():
            return self
        scale = Scale.of(self.stored[:, keep.numpy()])
        return replace(self, colour=scale.colour_of(self.stored), scale=scale)

    def as_rgb(self) -> "Picture":
        """This picture with three channels. It looks the same."""
        return self.with_colour(self.colour.expand(3, -1, -1))

    def on_white(self) -> Tensor:
        """The colours as they show on white paper, where nothing that was erased shows."""
        if self.opacity is None:
            return self.colour
        return self.colour * (opacity := self.opacity.to(self.colour)) + (1 - opacity)
