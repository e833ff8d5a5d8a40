"""Reading and writing image files, through libvips.

pyvips is imported where a file is touched, so the rest of irkit runs without it.
"""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from irkit.files import PathLike, check_writable, write_whole
from irkit.io.metadata import Notes, read_notes, write_notes

# What each file type is written with. Restoration should not be undone by compression.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {},
    ".jpg": {"Q": 95},
    ".jpeg": {"Q": 95},
    ".jfif": {"Q": 95},
    ".tif": {"compression": "deflate"},
    ".tiff": {"compression": "deflate"},
    ".webp": {"lossless": True, "exact": True},
}
DEEP_SUFFIXES = (".png", ".tif", ".tiff")  # The types that hold 16 bits.
MAX_FILE_PIXELS = 250_000_000
PROFILE = "icc-profile-data"


@dataclass(frozen=True, eq=False)
class Picture:
    """An image's colours, with what else its file holds that should outlive restoration.

    Attributes:
        colour: ``(C, H, W)`` in [0, 1], with one channel for grey and three for RGB.
        opacity: ``(1, H, W)`` in [0, 1], or ``None``.
        bits: 8 or 16 for each value.
        density: Pixels per millimetre, across and down.
        profile: The ICC profile that says which colours the values stand for.
        notes: Its EXIF, XMP and IPTC data and its comments, by libvips' names for them.
    """

    colour: Tensor
    opacity: Tensor | None = None
    bits: int = 8
    profile: bytes | None = None
    density: tuple[float, float] = (72 / 25.4, 72 / 25.4)
    notes: Notes = field(default_factory=dict, repr=False)

    def with_colour(self, colour: Tensor) -> "Picture":
        """This picture with other colours, which may have another size or channel count."""
        opacity = self.opacity
        if opacity is not None and opacity.shape[-2:] != colour.shape[-2:]:
            size = colour.shape[-2:]
            opacity = F.interpolate(opacity[None], size, mode="bilinear", antialias=True)[0]
        profile = self.profile if len(colour) == len(self.colour) else None
        (h, w), (height, width) = self.colour.shape[-2:], colour.shape[-2:]
        density = self.density[0] * width / w, self.density[1] * height / h  # It prints as large.
        return replace(self, colour=colour, opacity=opacity, profile=profile, density=density)


def load_image(path: PathLike) -> Tensor:
    """Read an image file as float32 ``(C, H, W)`` in [0, 1], upright.

    Grey files have one channel and all others three. Opacity is left out.
    """
    return load_picture(path).colour


def load_picture(path: PathLike) -> Picture:
    """Read an image file with its opacity, depth, colour profile and notes."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no image file at {path}. Check the path.")
    # From bytes: libvips would read brackets in a name as options, and caches by name.
    return decode(Path(path).read_bytes(), path)


def decode(data: bytes, path: PathLike) -> Picture:
    """The picture in the bytes of a file. ``path`` names it in a refusal."""
    import pyvips

    try:
        image = pyvips.Image.new_from_buffer(data, "", fail_on="error")
        if image.interpretation in ("labq", "labs", "lab"):
            image = image.colourspace("srgb")
        _check_header(image, path)
        if image.get("vips-loader").startswith("tiff"):
            image = _as_tiff_means(image, data, path)
        bits = 16 if image.format == "ushort" else 8
        if image.interpretation == "cmyk":
            image = image.icc_transform("srgb", embedded=True, depth=bits)
        image = image.autorot()
        values = image.numpy().reshape(image.height, image.width, image.bands)
    except pyvips.Error as error:
        raise ValueError(
            f"{path} is empty, cut short, damaged or of a type that irkit does not read. "
            "Expected a whole PNG, JPEG, TIFF or WebP file; try saving it again."
        ) from error
    layers = torch.from_numpy(values.transpose(2, 0, 1).astype("float32", order="C"))
    layers /= 2**bits - 1
    colours = 3 if len(layers) >= 3 else 1
    opacity = layers[colours : colours + 1] if len(layers) > colours else None
    profile = image.get(PROFILE) if image.get_typeof(PROFILE) else None
    return Picture(
        layers[:colours], opacity, bits, profile, (image.xres, image.yres), read_notes(image)
    )


def save_image(image: Tensor, path: PathLike, *, like: PathLike | None = None) -> None:
    """Write ``(C, H, W)`` values in [0, 1], clipped and rounded, as the suffix of ``path`` says.

    The file has 8 bits a value. With ``like``, it takes its depth, opacity, colour profile and
    notes from that file, as far as its type holds them.
    """
    _checked(image)
    save_picture(Picture(image) if like is None else load_picture(like).with_colour(image), path)


def save_picture(picture: Picture, path: PathLike) -> None:
    """Write ``picture``. JPEG and WebP hold only 8 bits, and JPEG no opacity."""
    write_whole(path, encode(picture, check_image_output(path).suffix.lower()))


def encode(picture: Picture, suffix: str = ".png") -> bytes:
    """The bytes of an image file of the type ``suffix``."""
    import pyvips

    layers = _checked(picture.colour).detach().float().cpu()
    grey = len(layers) == 1
    if picture.opacity is not None and suffix not in (".jpg", ".jpeg", ".jfif"):
        layers = torch.cat([layers, picture.opacity])
    bits = picture.bits if suffix in DEEP_SUFFIXES else 8
    values = layers.clamp(0, 1).mul_(2**bits - 1).round_().permute(1, 2, 0).numpy()
    image = pyvips.Image.new_from_array(
        values.astype(f"uint{bits}", order="C"),
        interpretation={8: ("srgb", "b-w"), 16: ("rgb16", "grey16")}[bits][grey],
    ).copy()
    if picture.profile:
        image.set_type(pyvips.GValue.blob_type, PROFILE, picture.profile)
    write_notes(image, picture.notes)
    image = image.copy(xres=picture.density[0], yres=picture.density[1])
    try:
        return bytes(image.write_to_buffer(suffix, **SAVE_OPTIONS[suffix]))
    except pyvips.Error as error:
        size = f"{image.height}×{image.width}"
        raise ValueError(f"A {size} image cannot be written as {suffix}. Use .png.") from error


def check_image_output(path: PathLike) -> Path:
    """Refuse an output that is no known image type or cannot be written."""
    if Path(path).suffix.lower() not in SAVE_OPTIONS:
        raise ValueError(f"Cannot tell how to write {path}. End it in {', '.join(SAVE_OPTIONS)}.")
    return check_writable(path)


def find_images(folder: PathLike, also: tuple[str, ...] = (), *, below: bool = False) -> list[Path]:
    """List the unhidden images, and files ending in ``also``, in ``folder`` or ``below`` it."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"There is no folder at {folder}. Check the path.")
    paths = sorted(
        path
        for path in Path(folder).glob("**/*" if below else "*")
        if path.suffix.lower() in (*SAVE_OPTIONS, *also)
        and path.is_file()
        and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    if not paths:
        raise ValueError(
            f"{folder} holds no PNG, JPEG, TIFF or WebP file. Name the photos' folder."
        )
    return paths


def _check_header(image: Any, path: PathLike) -> None:
    if image.width * image.height > MAX_FILE_PIXELS:
        raise ValueError(
            f"{path} is {image.height}×{image.width}, past the limit of "
            f"{MAX_FILE_PIXELS // 10**6} megapixels. Crop or shrink it first."
        )
    if image.format not in ("uchar", "ushort"):
        raise ValueError(
            f"{path} holds {image.format} values, whose white point is unknown. "
            "Save it as grey or RGB, with 8 or 16 bits per channel."
        )


def _as_tiff_means(image: Any, data: bytes, path: PathLike) -> Any:
    """libvips takes raw YCbCr for RGB, and any extra channel for opacity."""
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    page = TiffFile(io.BytesIO(data)).pages.first
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if page.photometric == PHOTOMETRIC.YCBCR and not jpeg:
        raise ValueError(f"{path} holds YCbCr values, which irkit does not read. Save it as RGB.")
    # Such as a scanner's infrared, or a saved selection.
    unnamed = page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,)
    return image[: image.bands - len(page.extrasamples)] if unnamed else image


def _checked(image: Tensor) -> Tensor:
    if not isinstance(image, Tensor):
        raise ValueError(f"The image is a {type(image).__name__}. Give a tensor, as result.image.")
    if image.ndim != 3 or len(image) not in (1, 3) or not image.is_floating_point():
        raise ValueError(
            f"The image is {image.dtype} of shape {tuple(image.shape)}. Expected floats in [0, 1] "
            "of shape (C, H, W), with 1 or 3 channels. Save a batch one image at a time."
        )
    if not image.isfinite().all():
        raise ValueError("The image holds NaN or infinity, which no file can. Check its source.")
    if image.mean() > 2:
        raise ValueError(f"The image reaches {image.max():.3g}. Expected [0, 1]: divide it by 255.")
    return image
