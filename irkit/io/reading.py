"""Reading image files: with libvips, and for two types that it lacks with Pillow and pi-heif."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irkit.io import tiff
from irkit.io.colour import COLOUR_CHUNKS, PROFILE, header_chunks
from irkit.io.files import PathLike, permissions_of
from irkit.io.metadata import IPTC, read_metadata
from irkit.io.picture import UNKNOWN_DENSITY, Picture, Scale

TYPES = "PNG, JPEG, TIFF, WebP, HEIC, AVIF, GIF or BMP"
SUFFIXES: tuple[str, ...] = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".tif",
    ".tiff",
    ".webp",
    ".gif",
    ".bmp",
)
SUFFIXES += (".heic", ".heif", ".hif", ".avif")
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
    """The picture in the bytes of a file. ``path`` names it in a refusal."""
    import pyvips

    loader = pyvips.vips_lib.vips_foreign_find_load_buffer(data, len(data))
    kind = pyvips.ffi.string(loader).decode() if loader else Path(path).suffix.lower()
    reader = next((read for name, read in READERS.items() if name in kind), _any)
    try:
        return reader(data, path)
    except Exception as error:  # Each library has errors of its own.
        if isinstance(error, MemoryError | ImportError) or str(error).startswith(f"{path} "):
            raise
        reason = " ".join(str(error).split())[-100:]
        raise ValueError(
            f"{path} is empty, cut short, damaged, or of a kind that irkit does not read "
            f"({reason}). Save it again as a plain {TYPES} file."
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


def _any(data: bytes, path: PathLike, fail_on: str = "error") -> Picture:
    import pyvips

    image = pyvips.Image.new_from_buffer(data, "", fail_on=fail_on)
    _check_header(image.height, image.width, path, image.get_n_pages())
    return _from_libvips(image, path)


def _jpeg(data: bytes, path: PathLike) -> Picture:
    import pyvips
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        picture = _any(data, path, "warning")
    except pyvips.Error as error:
        if not re.search(HARMLESS, str(error)):
            raise
        picture = _any(data, path)
    # Photoshop's block holds previews and a copy of the GPS position too. Only its IPTC data stay.
    if picture.metadata.pop(IPTC, None):
        found = JpegImageFile(io.BytesIO(data)).info.get("photoshop", {}).get(0x0404)
        picture.metadata.update({IPTC: found} if found else {})
    return picture


def _png(data: bytes, path: PathLike) -> Picture:
    chunks = header_chunks(data)
    if b"acTL" in chunks:  # Without fcTL here, the first picture is not among the frames.
        _check_header(1, 1, path, int.from_bytes(chunks[b"acTL"][:4]) + (b"fcTL" not in chunks))
    picture = _any(data, path)
    for name, text in picture.metadata.items():
        if isinstance(text, str) and "\ufffd" in text:  # libvips reads no Latin-1.
            from PIL.PngImagePlugin import PngImageFile

            picture.metadata[name] = PngImageFile(io.BytesIO(data)).text[name.split("-", 3)[3]]
    return replace(picture, chunks={k: v for k, v in chunks.items() if k in COLOUR_CHUNKS})


def _tiff(data: bytes, path: PathLike) -> Picture:
    import pyvips
    from tifffile import TiffFile

    file = TiffFile(io.BytesIO(data))
    page = tiff.only_page(file, path)
    _check_header(page.imagelength, page.imagewidth, path)
    unnamed = tiff.unnamed_channels(page, path)
    # libvips reads no 64 bits, and would take ImageJ's false colours for the values.
    if page.bitspersample == 64 or (file.is_imagej and page.colormap is not None):
        values = page.asarray().astype("float64" if page.bitspersample == 64 else page.dtype)
        values = values.transpose(1, 2, 0) if page.axes[0] == "S" else values
        image = pyvips.Image.new_from_array(values, interpretation="multiband").copy()
        image.set_type(pyvips.GValue.gint_type, "orientation", page.tags.valueof(274, 1))
    else:
        image = pyvips.Image.new_from_buffer(data, "", fail_on="error", page=page.index)
    picture = _from_libvips(image[: image.bands - unnamed] if unnamed else image, path)
    if tag := page.tags.get(33723):
        picture.metadata[IPTC] = data[tag.valueoffset : tag.valueoffset + tag.valuebytecount]
    (across, down), imagej = tiff.calibration(file, page)
    density = (across, down) if picture.orientation < 5 else (down, across)
    return replace(picture, density=density, imagej=imagej)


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

    if b"avi" in data[8:32]:  # AVIF is the one kind that libvips has a decoder for.
        return _any(data, path)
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
    scale = Scale.of(colour)
    return Picture(scale.colour_of(colour), opacity, 16, scale=scale, stored=colour)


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


# By the names of libvips' loaders, or by the suffix where it has none.
READERS = {"Jpeg": _jpeg, "Uhdr": _jpeg, "Png": _png, "Tiff": _tiff, "Heif": _heif, ".bmp": _bitmap}
