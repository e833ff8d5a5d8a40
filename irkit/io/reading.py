"""Reading image files: with libvips, and for two types that it lacks with Pillow and pi-heif."""

import io
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irkit.files import PathLike, permissions_of
from irkit.io import tiff
from irkit.io.colour import COLOUR_CHUNKS, PROFILE, header_chunks
from irkit.io.metadata import read_metadata
from irkit.io.picture import UNKNOWN_DENSITY, Picture, Scale

TYPES = "PNG, JPEG, TIFF, WebP, HEIC, AVIF, GIF or BMP"
HEIF_SUFFIXES = (".heic", ".heif", ".hif")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".avif", ".gif", ".bmp"),
    *HEIF_SUFFIXES,
)
MAX_FILE_PIXELS = 250_000_000
# libjpeg only warns of missing data. These other warnings are of quirks in a whole file's header.
HARMLESS = r"JFIF revision|Invalid SOS|Adobe color|bad ICC|bytes before marker 0x(db|e.|fe|c[012])"


def load_image(path: PathLike) -> Tensor:
    """Read an image file as float32 ``(C, H, W)`` in [0, 1], upright.

    Grey files have one channel and all others three. Opacity is left out.
    """
    return load_picture(path).colour


def load_picture(path: PathLike) -> Picture:
    """Read an image file with its opacity, depth, colour profile and metadata."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no image file at {path}. Check the path.")
    # From bytes: libvips would read brackets in a name as options, and caches by name.
    return replace(decode(Path(path).read_bytes(), path), permissions=permissions_of(path))


def decode(data: bytes, path: PathLike) -> Picture:
    """The picture in the bytes of a file. The suffix of ``path`` chooses the library."""
    suffix = Path(path).suffix.lower()
    reader = _heif if suffix in HEIF_SUFFIXES else _bitmap if suffix == ".bmp" else _any
    try:
        return reader(data, path)
    except Exception as error:  # Each library has errors of its own.
        if isinstance(error, MemoryError | ImportError) or str(error).startswith(f"{path} "):
            raise
        raise ValueError(
            f"{path} is empty, cut short, damaged, or not of the type that its name says. "
            f"Expected a whole {TYPES} file; try saving it again."
        ) from error


def find_images(folder: PathLike, also: tuple[str, ...] = (), *, below: bool = False) -> list[Path]:
    """List the unhidden images, and files ending in ``also``, in ``folder`` or ``below`` it."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"There is no folder at {folder}. Check the path.")
    paths = sorted(
        path
        for path in Path(folder).glob("**/*" if below else "*")
        if path.suffix.lower() in (*SUFFIXES, *also)
        and path.is_file()
        and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    if not paths:
        raise ValueError(f"{folder} holds no {TYPES} file. Name the photos' folder.")
    return paths


def _any(data: bytes, path: PathLike) -> Picture:
    import pyvips

    loader = pyvips.vips_lib.vips_foreign_find_load_buffer(data, len(data))
    kind = pyvips.ffi.string(loader).decode() if loader else ""
    if "Tiff" in kind:
        return _tiff(data, path)
    if "Jpeg" in kind:
        try:
            return _from_libvips(pyvips.Image.new_from_buffer(data, "", fail_on="warning"), path)
        except pyvips.Error as error:
            if not re.search(HARMLESS, str(error)):
                raise
    image = pyvips.Image.new_from_buffer(data, "", fail_on="error")
    chunks = header_chunks(data) if "Png" in kind else {}
    frames = image.get_n_pages() if b"acTL" not in chunks else int.from_bytes(chunks[b"acTL"][:4])
    _check_header(image.height, image.width, path, frames)
    colours = {name: chunk for name, chunk in chunks.items() if name in COLOUR_CHUNKS}
    return replace(_from_libvips(image, path), chunks=colours)


def _tiff(data: bytes, path: PathLike) -> Picture:
    import pyvips
    from tifffile import TiffFile

    file = TiffFile(io.BytesIO(data))
    page = tiff.only_page(file, path)
    _check_header(page.imagelength, page.imagewidth, path)
    unnamed = tiff.unnamed_channels(page, path)
    if page.bitspersample == 64:  # NumPy's usual type, which libvips does not read.
        values = page.asarray().astype("float64")
        image = pyvips.Image.new_from_array(
            values.transpose(1, 2, 0) if page.axes[0] == "S" else values, interpretation="multiband"
        )
    else:
        image = pyvips.Image.new_from_buffer(data, "", fail_on="error", page=page.index)
    picture = _from_libvips(image[: image.bands - unnamed] if unnamed else image, path)
    (across, down), unit = tiff.calibration(file, page)
    density = (across, down) if picture.orientation < 5 else (down, across)
    return replace(picture, density=density, unit=unit)


def _from_libvips(image: Any, path: PathLike) -> Picture:
    _check_header(image.height, image.width, path)
    if image.interpretation in ("labq", "labs", "lab"):
        image = image.colourspace("srgb")
    elif image.interpretation == "cmyk":
        depth = 16 if image.format == "ushort" else 8
        image = image.icc_transform("srgb", embedded=True, depth=depth)
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    density = (image.xres, image.yres) if orientation < 5 else (image.yres, image.xres)
    return replace(
        _from_array(image.autorot().numpy(), path),
        profile=image.get(PROFILE) if image.get_typeof(PROFILE) else None,
        density=density,
        metadata=read_metadata(image),
        orientation=orientation,
    )


def _bitmap(data: bytes, path: PathLike) -> Picture:
    from PIL import Image

    image = Image.open(io.BytesIO(data), formats=["BMP"])
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    across, down = (dpi / 25.4 for dpi in image.info.get("dpi", (0, 0)))
    density = (across, down) if across and down else UNKNOWN_DENSITY
    return replace(_from_array(np.array(image.convert(mode)), path), density=density)


def _heif(data: bytes, path: PathLike) -> Picture:
    import pi_heif

    file = pi_heif.open_heif(data, convert_hdr_to_8bit=False)  # It comes upright.
    _check_header(file.size[1], file.size[0], path, len(file))
    picture, info = _from_array(np.asarray(file), path), file.info
    if file.premultiplied_alpha and picture.opacity is not None:
        picture.colour.div_(picture.opacity.clamp(min=1e-5)).clamp_(max=1)
    found = {f"{name}-data": info[name] for name in ("exif", "xmp") if info.get(name)}
    chunks = {}
    if codes := info.get("nclx_profile"):  # The same numbers as in a PNG's cICP.
        primaries, curve = codes["color_primaries"], codes["transfer_characteristics"]
        if 2 not in (primaries, curve):  # "Unspecified".
            chunks[b"cICP"] = bytes([primaries, curve, 0, 1])
    return replace(picture, profile=info.get("icc_profile"), metadata=found, chunks=chunks)


def _from_array(values: np.ndarray, path: PathLike) -> Picture:
    """From ``(H, W)`` or ``(H, W, C)``, of any type of number."""
    layers = np.atleast_3d(values).transpose(2, 0, 1)
    colour, rest = np.split(layers, [3 if len(layers) >= 3 else 1])
    white = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
    opacity = torch.from_numpy(rest[:1].astype("float32", order="C")) / white if len(rest) else None
    if values.dtype in (np.uint8, np.uint16):
        image = torch.from_numpy(colour.astype("float32", order="C")).div_(white)
        return Picture(image, opacity, 8 * values.itemsize)
    if values.dtype.kind == "c" or not np.isfinite(layers).all():
        raise ValueError(
            f"{path} holds NaN, infinity or complex numbers. Give each pixel a real value, and "
            "mark those that are missing in a mask."
        )
    scale = _scale_of(colour)
    shifted = np.subtract(colour, scale.low, dtype="float64") / scale.span
    return Picture(torch.from_numpy(shifted.astype("float32", order="C")), opacity, 16, scale=scale)


def _scale_of(values: np.ndarray) -> Scale:
    """The range that is to become [0, 1], of values whose type does not say what is white."""
    low, high, dtype = float(values.min()), float(values.max()), values.dtype.name
    strays = ((values < -0.1) | (values > 1.1)).mean()  # Noise takes a few past the ends.
    if values.dtype.kind == "f" and strays < 0.02 and low > -1 and 0.02 < high < 2:
        return Scale(0.0, 1.0, dtype)
    # Starting at 0 and dividing by a power of two round nothing.
    low = 0.0 if 0 <= low <= high - low else low
    return Scale(low, 2.0 ** math.ceil(math.log2(high - low or 1)), dtype)


def _check_header(height: int, width: int, path: PathLike, frames: int = 1) -> None:
    if height * width > MAX_FILE_PIXELS:
        raise ValueError(
            f"{path} is {height}×{width}, past the limit of {MAX_FILE_PIXELS // 10**6} megapixels. "
            "Crop or shrink it first."
        )
    if frames > 1:
        raise ValueError(
            f"{path} holds {frames} frames, and irkit restores one image to a file. "
            "Save each as a file of its own, and restore their folder."
        )
