"""Writing image files, through libvips."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irkit.io import tiff
from irkit.io.colour import PROFILE, gamma_in_srgb, needs_png, with_chunks
from irkit.io.files import PathLike, check_writable, write_whole
from irkit.io.metadata import IPTC, photoshop_block, pop_text_chunks, shareable, write_metadata
from irkit.io.picture import UNKNOWN_DENSITY, Picture
from irkit.io.reading import load_picture

JPEG, TIFF = (".jpg", ".jpeg", ".jfif"), (".tif", ".tiff")
# What each file type is written with. Restoration should not be undone by compression.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {},
    **{suffix: {"Q": 95} for suffix in JPEG},
    **{suffix: {"compression": "deflate"} for suffix in TIFF},
    ".webp": {"lossless": True, "exact": True},
}
# The most pixels per millimetre that a type can say. libvips would write that for any more.
DENSEST = {".png": 2e6} | dict.fromkeys(JPEG, 65535 / 25.4)


def save_image(
    image: Tensor, path: PathLike, *, like: PathLike | None = None, keep_location: bool = False
) -> None:
    """Write ``(C, H, W)`` values in [0, 1], clipped and rounded, as the suffix of ``path`` says.

    The file has 8 bits a value. With ``like``, it takes its depth, opacity, colour profile,
    metadata and permissions from that file, as far as its type holds them. A GPS position is
    left out, unless ``keep_location`` is true.
    """
    _checked(image)
    picture = Picture(image) if like is None else load_picture(like).with_colour(image)
    save_picture(picture, path, keep_location=keep_location)


def save_picture(picture: Picture, path: PathLike, *, keep_location: bool = False) -> None:
    """Write ``picture``. JPEG and WebP hold only 8 bits, and JPEG no opacity."""
    suffix = check_image_output(path).suffix.lower()
    write_whole(path, encode(picture, suffix, keep_location=keep_location), picture.permissions)


def check_image_output(path: PathLike) -> Path:
    """Refuse an output that is no known image type or cannot be written."""
    if Path(path).suffix.lower() not in SAVE_OPTIONS:
        raise ValueError(f"Cannot tell how to write {path}. End it in {', '.join(SAVE_OPTIONS)}.")
    return check_writable(path)


def fitting_suffix(picture: Picture) -> str:
    """A type that holds all of ``picture``."""
    return ".tif" if picture.scale else ".png"


def check_holds(suffix: str, picture: Picture) -> None:
    """Refuse a type in which the values of ``picture`` would mean something else."""
    if picture.scale and picture.scale[:2] != (0, 1) and suffix not in TIFF:
        raise ValueError(
            f"Its {picture.scale.dtype} values do not run from 0 to 1, and {suffix} would lose "
            "their units. Write it as .tif."
        )
    if suffix != ".png" and not picture.profile and needs_png(picture.chunks):
        raise ValueError(
            f"Its colours are not sRGB and have no ICC profile, so as {suffix} they would look "
            "wrong. Write it as .png."
        )


def encode(picture: Picture, suffix: str = ".png", *, keep_location: bool = False) -> bytes:
    """The bytes of an image file of the type ``suffix``."""
    import pyvips

    check_holds(suffix, picture)
    picture = _as_held_by(suffix, picture)
    values, options = _values(picture), SAVE_OPTIONS[suffix]
    kinds = ("rgb16", "grey16") if values.dtype == np.uint16 else ("srgb", "b-w")
    across, down = picture.density
    image = pyvips.Image.new_from_array(values, interpretation=kinds[len(picture.colour) == 1])
    image = image.copy()
    if picture.profile:
        image.set_type(pyvips.GValue.blob_type, PROFILE, picture.profile)
    metadata = shareable(picture.metadata, keep_location=keep_location)
    chunks = [*picture.chunks.items(), *pop_text_chunks(metadata)] if suffix == ".png" else []
    if isinstance(iptc := metadata.get(IPTC), bytes):
        # Into a TIFF, libvips writes one byte for each four that it is given.
        metadata[IPTC] = photoshop_block(iptc) if suffix in JPEG else iptc + bytes(3 * len(iptc))
    write_metadata(image, metadata, keep_location=keep_location)
    if picture.imagej:
        image.set_type(pyvips.GValue.refstr_type, "image-description", "ImageJ")
    if picture.scale:  # Few programs read the predictor on such values.
        options = options | {"predictor": "none"}
    try:
        data = bytes(image.copy(xres=across, yres=down).write_to_buffer(suffix, **options))
    except pyvips.Error as error:
        size = f"{image.height}×{image.width}"
        raise ValueError(f"A {size} image cannot be written as {suffix}. Use .png.") from error
    if picture.imagej:
        return tiff.calibrated(data, picture.density, picture.imagej)
    return with_chunks(data, chunks) if chunks else data


def _as_held_by(suffix: str, picture: Picture) -> Picture:
    """``picture`` with only what a file of this type holds, and looking the same."""
    picture = replace(picture, colour=_checked(picture.colour).detach().float().cpu())
    if suffix != ".png":
        colour = (
            picture.colour if picture.profile else gamma_in_srgb(picture.colour, picture.chunks)
        )
        picture = replace(picture, colour=colour)
    if suffix not in TIFF:
        fits = tiff.is_length(picture.imagej) and max(picture.density) <= DENSEST.get(suffix, 1e30)
        density, bits = picture.density if fits else UNKNOWN_DENSITY, picture.bits
        bits = bits if suffix == ".png" else 8
        picture = replace(picture, scale=None, imagej={}, density=density, bits=bits)
    if suffix in JPEG:
        picture = replace(picture, colour=picture.on_white(), opacity=None)
    return picture.as_rgb() if suffix == ".webp" else picture


def _values(picture: Picture) -> np.ndarray:
    """The numbers to store, ``(H, W, C)``."""
    layers = picture.colour
    if picture.opacity is not None:
        layers = torch.cat([layers, picture.opacity])
    if picture.scale is None:
        values = layers.clamp(0, 1).mul_(2**picture.bits - 1).round_().permute(1, 2, 0).numpy()
        return values.astype(f"uint{picture.bits}", order="C")
    low, span, dtype = picture.scale
    values, colours = layers.double().permute(1, 2, 0).numpy(), len(picture.colour)
    values[..., :colours] = low + span * values[..., :colours]
    if (stored := picture.stored) is not None and stored.shape == picture.colour.shape:
        same = (picture.colour == picture.scale.colour_of(stored)).numpy()  # These lose no digit.
        np.copyto(values[..., :colours], stored.transpose(1, 2, 0), where=same.transpose(1, 2, 0))
    if np.dtype(dtype).kind != "f":
        limits = np.iinfo(dtype)
        values[..., colours:] *= limits.max
        values = values.round().clip(limits.min, limits.max)
    return values.astype(dtype, order="C")


def _checked(image: Tensor) -> Tensor:
    if not isinstance(image, Tensor):
        raise ValueError(f"The image is a {type(image).__name__}. Give a tensor, as result.image.")
    if image.ndim != 3 or len(image) not in (1, 3) or not image.is_floating_point():
        raise ValueError(
            f"The image is {image.dtype} of shape {tuple(image.shape)}. Expected floats in [0, 1] "
            "of shape (C, H, W), with 1 or 3 channels. Save a batch one image at a time."
        )
    # The extremes show any such value, and isfinite on the image itself would copy it.
    if image.numel() and not (image.amin().isfinite() and image.amax().isfinite()):
        raise ValueError("The image holds NaN or infinity, which no file can. Check its source.")
    if image.mean() > 2:
        raise ValueError(f"The image reaches {image.max():.3g}. Expected [0, 1]: divide it by 255.")
    return image
