"""One damaged photo with all that describes its damage, ready to restore."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from torch import Tensor

from irkit import operators as ops
from irkit.api.canvas import on_canvas
from irkit.api.plausibility import IMPLAUSIBLE
from irkit.api.restoration import restore
from irkit.inputs.checking import image_space
from irkit.inputs.estimation import WIDTHS, estimate_blur, estimate_noise
from irkit.inputs.noise_model import NoiseModel
from irkit.inputs.value_range import noise_levels
from irkit.io.picture import Picture
from irkit.io.reading import load_picture
from irkit.operators.photographic import known_pixels
from irkit.photo import drawn
from irkit.photo.colour import check_hints, colorize, grey_to_colour
from irkit.photo.damage import KERNELS, MASKS, Damage
from irkit.photo.old import restore_old_photo
from irkit.result import Result
from irkit.utils.filters import fill_hidden
from irkit.utils.space import Shape, Space

Read = Callable[[str], Picture]  # From the name of a file.


@dataclass(frozen=True)
class Job:
    """The arguments of a restoration, and the picture whose other properties its result takes.

    Attributes:
        visible: In a cut-out, the pixels that are not wholly transparent.
    """

    y: Tensor
    A: ops.Operator
    noise: float | NoiseModel | None = None
    shape: Shape | None = None
    picture: Picture | None = None
    damage: Damage = field(default_factory=Damage)
    visible: Tensor | None = None
    strokes: Tensor | None = None
    reference: Tensor | None = None
    estimated_blur: float | None = None

    @classmethod
    def of(
        cls, picture: Picture, damage: Damage, noise: float | None, read: Read = load_picture
    ) -> "Job":
        """Read the files that ``damage`` names, and check them. Nothing is estimated yet."""
        damage.check()
        y, opacity = picture.colour, picture.opacity
        visible = None if opacity is None or opacity.min() > 0 else opacity[0] > 0
        A = operator_for(damage, y.shape[1:], picture, read)
        strokes = drawn.read_strokes(read(damage.strokes), picture) if damage.strokes else None
        if damage.wants_colour() and picture.profile:  # Hints are in sRGB, and so is the result.
            y = (picture := picture.as_rgb()).colour
        reference = None
        if damage.reference:
            other = read(damage.reference)
            reference = fill_hidden(other.colour, other.opacity)
        keep = known = known_pixels(A)
        if keep is not None:
            A.parts()[-1].measurement_shape(Space(tuple(y.shape)))  # Refuses another size.
            y = (picture := picture.scaled_for(keep)).colour
        if visible is not None:
            known = visible if keep is None else visible & keep
            y = fill_hidden(y, known[None].to(y))
        if opacity is not None and keep is not None:  # An eraser's hole would stay invisible.
            picture = replace(picture, opacity=opacity.where(keep, 1))
        if damage.wants_colour():
            y = grey_to_colour(y, known)
            check_hints(y, strokes, reference)
        visible = visible if visible is not None and visible.any() else None
        return cls(y, A, noise, None, picture, damage, visible, strokes, reference)

    def check(self) -> None:
        """Refuse a wrong shape, size or noise level, which takes no time."""
        image_space(self.y, self.A, self.shape)
        noise_levels(self.noise if isinstance(self.noise, float) else 0, 1)

    def with_estimates(self) -> "Job":
        """This job with its blur, if none was given, and with the noise of a cut-out."""
        job, damage, y, visible = self, self.damage, self.y, self.visible
        if damage.task == "deblur" and isinstance(self.A, ops.Identity):
            blur = estimate_blur(y, visible)
            A = ops.Blur(ops.kernels.gaussian(blur), damage.boundary or "unknown")
            job = replace(job, A=A, estimated_blur=blur)
        if visible is None or damage.task in ("inpaint", "colorize"):
            return job
        # The filling would pass for a clean part.
        keep = known_pixels(job.A)
        model = estimate_noise(y, visible if keep is None else visible & keep)
        if isinstance(job.A, ops.Blur):  # The blur went on past the rim, as past the frame.
            canvas = on_canvas(
                y[None], job.A.kernel, y.new_tensor(max(model.level, 0.005)), visible
            )
            job = replace(job, y=canvas[0, :, : y.shape[1], : y.shape[2]].clamp(*y.aminmax()))
        return replace(job, noise=model) if job.noise is None and damage.boundary != "zero" else job

    def restore(self, **settings: Any) -> Result:
        """``settings`` are those of :func:`irkit.restore`. An implausible result is refused."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", IMPLAUSIBLE)
            result = self._restore(settings)
        if not result.plausible:
            raise ValueError(f"{IMPLAUSIBLE} Give a higher noise level, or leave it to irkit.")
        return result

    def findings(self, result: Result) -> str:
        """In words, the noise and the blur that ``result`` was restored under."""
        level, found = cast(float, result.noise), result.noise_model
        text = f"noise {round(level, 4):.3g}" if level else "noise left as it is"
        if isinstance(found, NoiseModel):
            text = f"noise {round(found.level, 4):.3g} (estimated: {found})"
            if level > max(1.5 * found.level, 0.015):
                text += f", allowed for noise of {level:.3g}"
                asks = self.A.blurs and self.estimated_blur is None
                text += " (is the blur too wide, or of another shape?)" * asks
        elif self.noise is None and level:
            text += " (estimated)"
        if (blur := self.estimated_blur) is not None:
            text += f", blur {blur:g} (estimated)" if blur > WIDTHS[0] else ", no blur found"
            text += "; a shaken photo needs --kernel" * (blur < WIDTHS[1])
        return text

    def _restore(self, settings: dict[str, Any]) -> Result:
        hints: dict[str, Any] = {"strokes": self.strokes, "reference": self.reference}
        if self.damage.task == "colorize" and not self.noise:
            return colorize(self.y, **hints, **settings)
        if self.damage.task not in ("colorize", "old-photo"):
            return restore(self.y, self.A, noise=self.noise, shape=self.shape, **settings)
        for part in self.A.parts():
            if isinstance(part, ops.Downsample):
                settings |= {"scale": part.factor, "kernel": part.kernel}
        settings |= hints | {"keep": known_pixels(self.A), "colorize": self.adds_colour()}
        return restore_old_photo(self.y, noise=self.noise, **settings)

    def adds_colour(self) -> bool:
        """Whether this is a grey picture that is to be coloured."""
        return self.damage.task is not None and isinstance(self.A.parts()[0], ops.Grayscale)

    def guesses_colours(self) -> bool:
        """Whether nothing but the prior says what the colours are."""
        return self.adds_colour() and self.strokes is None and self.reference is None

    def picture_of(self, result: Result) -> Picture:
        image, picture = result.image, self.picture or Picture(result.image)
        if (hidden := self._hidden()) is not None and image.shape == picture.colour.shape:
            image = picture.colour.where(hidden, image)  # The filling was only for the sampler.
        return picture.with_colour(image)

    def _hidden(self) -> Tensor | None:
        """Where the picture is wholly transparent, if it is anywhere."""
        opacity = self.picture.opacity if self.picture else None
        return None if opacity is None or opacity.min() > 0 else opacity == 0


def operator_for(
    damage: Damage, size: Shape, photo: Picture | None = None, read: Read = load_picture
) -> ops.Operator:
    """The operator of the task, whose damaged picture has this ``size``."""
    steps: list[ops.Operator] = [ops.Grayscale()] if damage.wants_colour() else []
    if damage.scale is not None:
        kind = damage.downsample or ("bicubic" if damage.task == "sr" else "average")
        steps.append(ops.Downsample(damage.scale, kind))
    if (mask := damage.mask) is not None:
        if mask in MASKS and not Path(mask).is_file():
            steps.append(ops.Mask(getattr(ops.masks, mask)(*size)))
        else:
            steps.append(ops.Mask(drawn.read_mask(read(mask), photo, mask)))
    if damage.blur is not None and damage.blur > max(size) / 4:
        raise ValueError(
            f"A blur of {damage.blur:g} leaves nothing of a picture {max(size)} pixels long. "
            "Give its standard deviation in pixels, which is seldom above 5."
        )
    if (kernel := _kernel(damage, read)) is not None:
        steps.append(ops.Blur(kernel, damage.boundary or "unknown"))
    if damage.ratio is not None:
        steps.append((ops.BlockCS if damage.task == "cs" else ops.WalshHadamard)(damage.ratio))
    A = steps[0] if steps else ops.Identity()
    for step in steps[1:]:
        A = step @ A
    return A


def _kernel(damage: Damage, read: Read) -> Tensor | None:
    if (name := damage.kernel) is None:
        return None if damage.blur is None else ops.kernels.gaussian(damage.blur)
    if name in KERNELS and not Path(name).is_file():
        return getattr(ops.kernels, name)()
    return drawn.read_kernel(read(name), name)
