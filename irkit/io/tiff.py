"""What a TIFF means beyond its first page's pixels, which is all that libvips looks at."""

import io
import re
import warnings
from fractions import Fraction
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from irkit.io.files import PathLike
from irkit.io.picture import UNKNOWN_DENSITY

# In millimetres, by the names that ImageJ and OME-XML use.
UNITS = {
    **dict.fromkeys(("micron", "microns", "micrometer", "um", "µm", "μm", "\\u00B5m"), 1e-3),
    **dict.fromkeys(("Å", "\\u00C5", "angstrom"), 1e-7),
    **{"pm": 1e-9, "nm": 1e-6, "mm": 1.0, "cm": 10.0, "inch": 25.4, "m": 1e3, "meter": 1e3},
}
UNIT_TAGS = {2: "inch", 3: "cm", 4: "mm", 5: "micron"}
CALIBRATION = r"[yv]?unit|cf|c\d"  # Of ImageJ's keys: its units, and its function of the values.


def only_page(file: Any, path: PathLike) -> Any:
    """The one image in a ``tifffile.TiffFile``, beside any thumbnails. A stack is refused."""
    from tifffile import COMPRESSION, PHOTOMETRIC

    pages = list(islice((p for p in file.pages if not (p.is_reduced or p.is_mask)), 2))
    # A large stack may describe only its first plane, and a file may hide images below a page.
    if (
        len(pages) != 1
        or file.series[0].size > pages[0].size
        or pages[0].imagedepth > 1
        or any(not below.is_reduced for below in pages[0].pages or ())
    ):
        raise ValueError(
            f"{path} holds several pages or channels, or only a preview, and irkit restores one "
            "image to a file. Save each as a file of its own, and restore their folder."
        )
    page = pages[0]
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if page.photometric == PHOTOMETRIC.YCBCR and not jpeg:  # libvips would take it for RGB.
        raise ValueError(f"{path} holds YCbCr values, which irkit does not read. Save it as RGB.")
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype.kind not in "bu":
        raise ValueError(f"{path} shows higher values as darker. Save it with black for zero.")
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


def calibration(file: Any, page: Any) -> tuple[tuple[float, float], dict[str, Any]]:
    """Pixels per millimetre, or per unit if that is no length; and ImageJ's keys for the units."""
    found = {k: v for k, v in (file.imagej_metadata or {}).items() if re.fullmatch(CALIBRATION, k)}
    per_unit = page.resolution
    if page.resolutionunit in UNIT_TAGS and "XResolution" in page.tags:
        found["unit"] = UNIT_TAGS[page.resolutionunit]
    pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels") if file.is_ome else None
    if pixels is not None and float(pixels.get("PhysicalSizeX", 0)):
        axes = "XY" if "PhysicalSizeY" in pixels.attrib else "XX"
        per_unit = [1 / float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in axes]
        across, down = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in axes)
        found |= {"unit": across} | ({"yunit": down} if down != across else {})
    if "unit" not in found or min(per_unit) <= 0:
        return UNKNOWN_DENSITY, found
    across, down = (n / UNITS.get(u, 1) for n, u in zip(per_unit, _units(found), strict=True))
    return (across, down), {} if found in ({"unit": "inch"}, {"unit": "cm"}) else found


def is_length(imagej: dict[str, Any]) -> bool:
    """Whether the density that goes with these keys is one per millimetre."""
    return "unit" not in imagej or all(unit in UNITS for unit in _units(imagej))


def calibrated(data: bytes, density: tuple[float, float], imagej: dict[str, Any]) -> bytes:
    """The TIFF ``data``, which has a description, with its units as ImageJ writes them."""
    from tifffile import RESUNIT, TiffFile

    lines = "".join(f"{key}={value}\n" for key, value in imagej.items())
    escaped = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in lines)
    with TiffFile(buffer := io.BytesIO(data)) as file:
        tags = file.pages.first.tags
        tags["ImageDescription"].overwrite(f"ImageJ=1.11a\nimages=1\n{escaped}")
        tags["ResolutionUnit"].overwrite(RESUNIT.NONE)
        for axis, pixels, unit in zip("XY", density, _units(imagej), strict=True):
            per_unit = pixels * UNITS.get(unit, 1) if unit else 1
            ratio = Fraction(per_unit).limit_denominator(int(2**31 / max(per_unit, 1)))
            tags[f"{axis}Resolution"].overwrite((ratio.numerator, ratio.denominator))
    return buffer.getvalue()


def _units(imagej: dict[str, Any]) -> tuple[str, str]:
    return imagej.get("unit", ""), imagej.get("yunit", imagej.get("unit", ""))
