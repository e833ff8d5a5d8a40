"""One damaged photo with all that describes its damage, ready to restore."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from irkit import operators as ops
from irkit.images import Picture, load_picture
from irkit.noise_level import BLOCK
from irkit.operators.matrix import Shape, Space
from irkit.photo import drawn
from irkit.photo.colour import check_hints, colorize, grey_to_colour
from irkit.photo.cutout import fill_hidden
from irkit.photo.damage import KERNELS, MASKS, Damage
from irkit.photo.old import known_pixels, print_noise, restore_old_photo
from irkit.posing import pose
from irkit.restoration import large_photos, restore
from irkit.result import Result

Read = Callable[[str], Picture]  # From the name of a file.


@dataclass(frozen=True)
class Job:
    """The arguments of a restoration, and the picture whose other properties its result takes."""

    y: Tensor
    A: ops.Operator
    noise: float | None = None
    shape: Shape | None = None
    picture: Picture | None = None
    task: str | None = None
    strokes: Tensor | None = None
    reference: Tensor | None = None

    @classmethod
    def of(
        cls, picture: Picture, damage: Damage, noise: float | None, read: Read = load_picture
    ) -> "Job":
        damage.check()
        y, A = picture.colour, operator_for(damage, picture.colour.shape[1:], picture, read)
        strokes = drawn.read_strokes(read(damage.strokes), picture) if damage.strokes else None
        reference = None
        if damage.reference:
            other = read(damage.reference)
            reference = fill_hidden(other.colour, other.opacity)
        keep = known = known_pixels(A)
        if keep is not None:
            A.parts()[-1].measurement_shape(Space(tuple(y.shape)))  # Refuses another size.
        if picture.opacity is not None and picture.opacity.min() < 1:
            visible = picture.opacity[0] > 0
            known = visible if keep is None else visible & keep
            y = fill_hidden(y, known[None].to(y))
            if keep is not None:  # A hole made with an eraser would stay invisible.
                picture = replace(picture, opacity=picture.opacity.where(keep, 1))
        if damage.wants_colour():
            y = grey_to_colour(y, known)
            check_hints(y, strokes, reference)
        return cls(y, A, noise, None, picture, damage.task, strokes, reference)

    def check(self, device: Any = None) -> None:
        """Refuse what :meth:`restore` would, with no network call."""
        self._checked_noise(self.y, device)

    def restore(self, **settings: Any) -> Result:
        """``settings`` are those of :func:`irkit.restore`."""
        hints: dict[str, Any] = {"strokes": self.strokes, "reference": self.reference}
        if self.task == "colorize" and not self.noise:
            return colorize(self.y, **hints, **settings)
        noise = self._cutout_noise(settings.get("device")) if self.noise is None else self.noise
        if self.task not in ("colorize", "old-photo"):
            return restore(self.y, self.A, noise=noise, shape=self.shape, **settings)
        for part in self.A.parts():
            if isinstance(part, ops.Downsample):
                settings |= {"scale": part.factor, "kernel": part.kernel}
        settings |= hints | {"keep": known_pixels(self.A), "colorize": self.adds_colour()}
        return restore_old_photo(self.y, noise=noise, **settings)

    def adds_colour(self) -> bool:
        """Whether this is a grey picture that is to be coloured."""
        return self.picture is not None and isinstance(self.A.parts()[0], ops.Grayscale)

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

    def _cutout_noise(self, device: Any) -> Any:
        """The smooth filling would pass for a clean part of the photo. Pure black is ignored."""
        if (hidden := self._hidden()) is None:
            return None
        # The estimate works on blocks, and one that is partly black would pass for clean too.
        blocks = F.max_pool2d(hidden.byte(), BLOCK, ceil_mode=True).bool()
        blocks = blocks.repeat_interleave(BLOCK, 1).repeat_interleave(BLOCK, 2)
        y = self.y.masked_fill(blocks[:, : hidden.shape[1], : hidden.shape[2]], 0)
        if self.task != "old-photo":
            return self._checked_noise(y, device)
        keep = known_pixels(self.A)
        return print_noise(y, ops.Identity() if keep is None else ops.Mask(keep))

    def _checked_noise(self, y: Tensor, device: Any) -> float | list[float]:
        """The noise level that :func:`irkit.restore` would use, after the same checks."""
        photos = large_photos(y, self.A, self.noise, self.shape, device)
        return photos[0][1] if photos else pose(y, self.A, self.noise, self.shape, device).noise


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
    if (kernel := _kernel(damage, read)) is not None:
        steps.append(ops.Blur(kernel, damage.boundary or "reflect"))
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
