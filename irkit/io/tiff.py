"""What a TIFF means beyond its first page's pixels, which is all that libvips looks at."""

import io
import warnings
from fractions import Fraction
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from irkit.files import PathLike
from irkit.io.picture import UNKNOWN_DENSITY

# In millimetres, by the names that ImageJ and OME-XML use.
UNITS = {
    **dict.fromkeys(("micron", "microns", "um", "µm", "μm", "\\u00B5m"), 1e-3),
    **dict.fromkeys(("Å", "\\u00C5", "angstrom"), 1e-7),
    **{"pm": 1e-9, "nm": 1e-6, "mm": 1.0, "cm": 10.0, "inch": 25.4, "m": 1e3, "meter": 1e3},
}
UNIT_TAGS = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}


def only_page(file: Any, path: PathLike) -> Any:
    """The one image in a ``tifffile.TiffFile``, beside any thumbnails. A stack is refused."""
    from tifffile import COMPRESSION, PHOTOMETRIC

    pages = list(islice((p for p in file.pages if not (p.is_reduced or p.is_mask)), 2))
    # ImageJ describes only the first page of a large stack.
    if len(pages) != 1 or (file.imagej_metadata or {}).get("images", 1) > pages[0].samplesperpixel:
        raise ValueError(
            f"{path} holds several pages or channels, or only a preview, and irkit restores one "
            "image to a file. Save each as a file of its own, and restore their folder."
        )
    page = pages[0]
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if page.photometric == PHOTOMETRIC.YCBCR and not jpeg:  # libvips would take it for RGB.
        raise ValueError(f"{path} holds YCbCr values, which irkit does not read. Save it as RGB.")
    return page


def unnamed_channels(page: Any, path: PathLike) -> int:
    """How many last channels are neither colour nor opacity. libvips would take one for opacity."""
    from tifffile import EXTRASAMPLE

    colours = page.samplesperpixel - len(page.extrasamples)
    unnamed = page.extrasamples.count(EXTRASAMPLE.UNSPECIFIED)
    if len(page.extrasamples) > 1 or (unnamed and colours < 3):
        raise ValueError(
            f"{path} has {page.samplesperpixel} channels, and irkit restores grey or RGB. "
            "Save each channel as a file of its own, and restore their folder."
        )
    if unnamed:  # Such as a scanner's infrared, or a saved selection.
        warnings.warn(f"The last channel of {path} is no colour, and is left out.", stacklevel=1)
    return unnamed


def calibration(file: Any, page: Any) -> tuple[tuple[float, float], str | None]:
    """Pixels per millimetre, and their unit unless that is one of TIFF's own two."""
    per_unit, unit = page.resolution, UNIT_TAGS.get(page.resolutionunit)
    if "XResolution" not in page.tags:
        unit = None
    elif unit is None:
        unit = (file.imagej_metadata or {}).get("unit")
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        if pixels is not None and (across := float(pixels.get("PhysicalSizeX", 0))):
            per_unit = 1 / across, 1 / float(pixels.get("PhysicalSizeY", across))
            unit = pixels.get("PhysicalSizeXUnit", "µm")
    if unit not in UNITS or min(per_unit) <= 0:
        return UNKNOWN_DENSITY, None
    density = per_unit[0] / UNITS[unit], per_unit[1] / UNITS[unit]
    return density, None if unit in ("inch", "cm") else unit


def calibrated(data: bytes, density: tuple[float, float], unit: str) -> bytes:
    """The TIFF ``data`` with its pixel size in ``unit``, as ImageJ writes it."""
    from tifffile import RESUNIT, TiffFile

    name = unit if unit.isascii() else "".join(f"\\u{ord(c):04X}" if c > "~" else c for c in unit)
    with TiffFile(buffer := io.BytesIO(data)) as file:
        tags = file.pages.first.tags
        tags["ImageDescription"].overwrite(f"ImageJ=1.11a\nimages=1\nunit={name}\n")
        tags["ResolutionUnit"].overwrite(RESUNIT.NONE)
        for tag, per_millimetre in zip(("XResolution", "YResolution"), density, strict=True):
            per_unit = Fraction(per_millimetre * UNITS[unit])
            ratio = per_unit.limit_denominator(int(2**31 / max(float(per_unit), 1)))
            tags[tag].overwrite((ratio.numerator, ratio.denominator))
    return buffer.getvalue()
