"""The noise of a real picture, which is seldom white."""

from dataclasses import dataclass, field, replace

from torch import Tensor

from irkit.inputs.jpeg import Quantisation

NEGLIGIBLE = 0.002  # Of a picture's range. Rounding to 8 bits leaves about half as much.


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """What :func:`irkit.estimate_noise` found in one picture. Printing it says so in words.

    Levels are standard deviations, on the scale of the picture's values.

    Attributes:
        spectrum: ``(2, 5)``: the level in luminance and in colour, at 1/32 to 1/2 cycles per pixel.
            White noise has the same level everywhere in it.
        shading: Four factors on those levels, from the picture's darkest part to its brightest.
        brightness: The values of those two parts.
        grain: The level of the luminance before any JPEG compression.
        jpeg: The quantisation that JPEG has left, if any.
        aliasing: The fraction of the finest detail that is false, if the picture was downsampled.
        grey: Whether the picture has no colour, or only a ``tone``.
        tuning: How best to show this noise to a denoiser: the logarithms of a factor on its level,
            and of one on each entry of ``spectrum``.
        confidence: The fraction of this noise to remove. It is below 1 where it may be texture.
        camera: From 0 to 1, how much it is like the noise in a camera's own JPEG.
        tone: In a toned print, such as a sepia one, how each channel follows the grey value.
    """

    spectrum: Tensor = field(repr=False)
    shading: Tensor = field(repr=False)
    brightness: tuple[float, float]
    grain: float
    jpeg: Quantisation | None = field(repr=False)
    aliasing: float
    grey: bool
    tuning: Tensor = field(repr=False)
    confidence: float = 1.0
    camera: float = 0.0
    tone: Tensor | None = field(default=None, repr=False)

    @property
    def level(self) -> float:
        """The level of white noise that is about as strong."""
        # The noisiest bands count most. In a grey picture, all three channels have the same noise.
        bands = self.spectrum[:1] / 3**0.5 if self.grey else self.spectrum
        return float(bands.double().pow(4).mean() ** 0.25)

    @property
    def white(self) -> bool:
        """Whether that one level says it all."""
        bands = self.spectrum[: 1 if self.grey else 2]
        even = bands.max() < 1.35 * bands.min() and self.shading.max() < 1.3 * self.shading.min()
        return self.jpeg is None and self.tone is None and self.confidence > 0.7 and bool(even)

    def rescaled(self, low: float, span: float) -> "NoiseModel":
        """The noise of ``(y - low) / span``."""
        darkest, brightest = ((value - low) / span for value in self.brightness)
        return replace(
            self,
            spectrum=self.spectrum / span,
            brightness=(darkest, brightest),
            grain=self.grain / span,
            jpeg=self.jpeg and self.jpeg._replace(steps=self.jpeg.steps / span),
        )

    def __str__(self) -> str:
        luminance, colour = self.spectrum
        significant = self.level > NEGLIGIBLE * (self.brightness[1] - self.brightness[0]) + 1e-9
        grainy = significant and (self.jpeg is None or self.grain > luminance[2] / 3)
        traits = {
            "correlated": luminance[1] > 1.6 * luminance[-1],
            "colourless": not self.grey and colour.max() < luminance.max() / 3,
            "brightness-dependent": self.shading.max() > 1.3 * self.shading.min(),
        }
        kind = " ".join(name for name, holds in traits.items() if holds) or "white"
        found = [f"{kind} noise"] * bool(grainy) + ["JPEG artefacts"] * (self.jpeg is not None)
        return " and ".join(found) or "clean"
