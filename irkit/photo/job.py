"""One damaged photo with all that describes its damage, ready to restore."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from irkit import operators as ops
from irkit.images import Picture, load_picture
from irkit.operators.matrix import Shape, Space
from irkit.photo import drawn
from irkit.photo.colour import check_hints, colorize, grey_of
from irkit.photo.damage import GREY, KERNELS, MASKS, Damage
from irkit.photo.old import restore_old_photo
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
        reference = read(damage.reference).colour if damage.reference else None
        if damage.task in GREY:  # Grey and sepia photos are often stored as RGB.
            y = grey_of(y)
            check_hints(y, strokes, reference)
        last = A.parts()[-1]
        if isinstance(last, ops.Mask) and picture.opacity is not None:
            last.measurement_shape(Space(tuple(y.shape)))
            # A hole made with an eraser would stay invisible.
            picture = replace(picture, opacity=picture.opacity.where(last.keep, 1))
        return cls(y, A, noise, None, picture, damage.task, strokes, reference)

    def check(self, device: Any = None) -> None:
        """Refuse what :meth:`restore` would, with no network call."""
        if not large_photos(self.y, self.A, self.noise, self.shape, device):
            pose(self.y, self.A, self.noise, self.shape, device)

    def restore(self, **settings: Any) -> Result:
        """``settings`` are those of :func:`irkit.restore`."""
        if self.task not in GREY:
            return restore(self.y, self.A, noise=self.noise, shape=self.shape, **settings)
        settings |= {"strokes": self.strokes, "reference": self.reference}
        if self.task == "colorize" and not self.noise:
            return colorize(self.y, **settings)
        for part in self.A.parts():
            if isinstance(part, ops.Mask):
                settings["keep"] = part.keep
            elif isinstance(part, ops.Downsample):
                settings |= {"scale": part.factor, "kernel": part.kernel}
        return restore_old_photo(self.y, noise=self.noise, **settings)

    def guesses_colours(self) -> bool:
        """Whether nothing but the prior says what the colours are."""
        return self.task in GREY and self.strokes is None and self.reference is None

    def picture_of(self, result: Result) -> Picture:
        return (self.picture or Picture(result.image)).with_colour(result.image)


def operator_for(
    damage: Damage, size: Shape, photo: Picture | None = None, read: Read = load_picture
) -> ops.Operator:
    """The operator of the task, whose damaged picture has this ``size``."""
    steps: list[ops.Operator] = [ops.Grayscale()] if damage.task in GREY else []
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
