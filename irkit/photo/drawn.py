"""Masks, colour strokes and blur kernels, as people draw them in a paint program."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.io.files import PathLike
from irkit.io.picture import Picture
from irkit.io.reading import load_picture
from irkit.operators.pixelwise import looks_inverted
from irkit.photo import likeness

PAINTED = 0.2  # A change of a pixel that compression does not explain.
BRUSH = 16  # How far paint may lie, unnoticed, on damage of its own colour.
# What each EXIF orientation does to the stored pixels.
TURNS: dict[int, Callable[[Tensor], Tensor]] = {
    2: lambda x: x.flip(1),
    3: lambda x: x.flip(0, 1),
    4: lambda x: x.flip(0),
    5: lambda x: x.T,
    6: lambda x: x.rot90(-1),
    7: lambda x: x.flip(0, 1).T,
    8: lambda x: x.rot90(1),
}


def load_mask(path: PathLike, photo: PathLike | None = None) -> Tensor:
    """Read a mask file as the command line does, for :class:`~irkit.operators.Mask`.

    White marks the damage, where the result is false. For marks on a copy, name the ``photo``.
    """
    return read_mask(load_picture(path), None if photo is None else load_picture(photo), str(path))


def read_mask(drawn: Picture, photo: Picture | None = None, name: str = "the mask") -> Tensor:
    """Which pixels are known, from a picture in which the damage is marked.

    The marks are bright on black or on a transparent layer: a pixel is damaged if its brightest
    channel is past half. Or they are painted in any colour onto a copy of the ``photo``.
    """
    brightness = _over_black(drawn).amax(0)
    if photo is not None and photo.colour.shape[1:] == brightness.shape and _is_copy(drawn, photo):
        return _without_marks(drawn, photo, name)
    # Analysis programs save a mask as 0 and 1, or as 0 and 255 in 16 bits.
    labels = drawn.opacity is None and brightness.max() < 0.004 and len(brightness.unique()) == 2
    keep = brightness <= (0 if labels else 0.5)
    if keep.all() and brightness.any():
        raise ValueError(
            f"The marks in {name} reach only {brightness.max():.0%} of white, so none would count "
            "as damage. Paint the damage white, and leave the rest black."
        )
    if keep.all() and drawn.opacity is not None and drawn.opacity.std() > 0:
        raise ValueError(
            f"{name} is black and transparent, and either could mean the damage. "
            "Paint the damage white."
        )
    if keep.all():
        raise ValueError(f"{name} is all black, so it marks nothing. Paint the damage white.")
    greys = ((brightness > 0.15) & (brightness < 0.85)).float().mean()
    if greys > 0.5 or likeness.has_texture(brightness):
        turned = " upright" * (photo is not None and photo.orientation in TURNS)
        raise ValueError(
            f"{name} is neither a mask nor this photo{turned} with marks on it. Paint the damage "
            "white and leave the rest black, or paint on a copy that is not moved or cropped."
        )
    if looks_inverted(keep):
        raise ValueError(
            f"{name} marks {1 - keep.float().mean():.0%} of the photo as damaged. Is it inverted? "
            "White marks the damage, and black what is known."
        )
    if photo is not None and photo.orientation in TURNS and drawn.orientation not in TURNS:
        _check_orientation(keep, photo, name)
    return keep


def read_strokes(drawn: Picture, photo: Picture) -> Tensor:
    """Colour strokes as RGBA, from a transparent layer or from a painted copy of the ``photo``."""
    if (size := drawn.colour.shape[1:]) != photo.colour.shape[1:]:
        raise ValueError(
            f"The strokes are {size[0]}×{size[1]}, but the photo is {photo.colour.shape[1]}×"
            f"{photo.colour.shape[2]} (height × width). Paint them at the photo's size."
        )
    colour = drawn.colour.expand(3, -1, -1)
    is_copy = _is_copy(drawn, photo)
    if drawn.opacity is not None and drawn.opacity.mean() < 0.98 and not is_copy:
        return torch.cat([colour, drawn.opacity])
    if is_copy or likeness.has_texture(_over_black(drawn).amax(0)):
        _check_alignment(drawn, photo, "The picture with the strokes")
    # The photo's own sepia tone is no stroke.
    change = _over_black(drawn) - _over_black(photo) if is_copy else _over_black(drawn)
    chroma = change.amax(0, True) - change.amin(0, True)
    # JPEG and soft brushes leave a pale fringe around a stroke, whose colour must not spread.
    rows = F.max_pool2d(chroma, (1, 9), 1, (0, 4))
    strongest = F.max_pool2d(rows, (9, 1), 1, (4, 0))
    return torch.cat([colour, (chroma > (0.8 * strongest).clamp(min=PAINTED / 2)).float()])


def read_kernel(drawn: Picture, name: str = "the kernel") -> Tensor:
    """A kernel that sums to 1, from a picture of what the blur makes of one point of light."""
    from irkit.photo.kernel import clean_kernel  # SciPy takes a while to load.

    kernel = _over_black(drawn).double().mean(0)
    corners, middle = kernel[[0, 0, -1, -1], [0, -1, 0, -1]], kernel.max() / 2
    if not kernel.any() or corners.min() > middle > kernel.min():
        raise ValueError(f"{name} is all black, or dark on light. Draw the kernel light on black.")
    kernel = torch.from_numpy(clean_kernel(kernel.numpy()))
    return kernel / kernel.sum()


def _over_black(picture: Picture) -> Tensor:
    if picture.opacity is None or picture.opacity.min() == 1:
        return picture.colour
    return picture.colour * picture.opacity


def _is_copy(drawn: Picture, photo: Picture) -> bool:
    return likeness.is_copy(_over_black(drawn), _over_black(photo))


def _check_alignment(copy: Picture, photo: Picture, name: str) -> None:
    if not likeness.is_aligned(_over_black(copy), _over_black(photo)):
        raise ValueError(
            f"{name} is like the photo, but its details lie elsewhere: it is shifted, turned, or "
            "another shot. Paint on a copy of this very photo."
        )


def _check_orientation(keep: Tensor, photo: Picture, name: str) -> None:
    """Refuse a mask that may have been drawn on the photo as it is stored, before its EXIF turn."""
    turned = TURNS[photo.orientation](keep)
    if turned.shape != photo.colour.shape[1:] or turned.equal(keep):
        return
    if turned.shape == keep.shape:  # Only the damage under it can tell.
        upright, stored = (likeness.edge_strength(k, photo.colour) for k in (keep, turned))
        if upright > 2 * max(stored, 1.5):
            return
    raise ValueError(
        f"The photo is turned by its EXIF tag, and {name} may have been drawn without that turn. "
        "Paint the marks on an upright copy of the photo, and give that as the mask."
    )


def _without_marks(drawn: Picture, photo: Picture, name: str) -> Tensor:
    colour = _over_black(drawn)
    solid = True if drawn.opacity is None else drawn.opacity[0] >= 0.5
    marks = ((colour - _over_black(photo)).abs_().amax(0) > PAINTED) & solid
    _check_alignment(drawn, photo, name)
    if marks.any():  # White paint changes the rim of a white scratch, but not the scratch.
        from scipy.ndimage import binary_dilation

        paint = colour[:, marks].median(1).values[:, None, None]
        painted = ((colour - paint).abs_().amax(0) < PAINTED / 4) & solid
        marks = torch.from_numpy(binary_dilation(marks, iterations=BRUSH, mask=painted.numpy()))
    if drawn.opacity is not None:  # An eraser marks too, even in the photo's own file.
        erased = drawn.opacity[0] < 0.5
        marks |= erased if photo.opacity is None else erased & (photo.opacity[0] >= 0.5)
        marks = marks if marks.any() else erased
    if not marks.any():
        raise ValueError(f"{name} is the photo with no marks on it. Paint over the damage.")
    return ~marks
