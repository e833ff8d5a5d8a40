"""What a photo's file says about it, less what a result should not give away."""

import re
from typing import Any

Metadata = dict[str, bytes | str]  # By libvips' names.
KINDS = ("exif-data", "xmp-data", "iptc-data", "png-comment-", "resolution-unit")
# Previews would show what was removed, and a maker's note often holds one of its own.
EXIF_STALE = ("orientation", "exif-ifd0-Orientation", "exif-ifd2-MakerNote", "jpeg-thumbnail-data")
XMP_STALE = rb"(?:xmp|xap):Thumbnails|(?:xmp|xap)GImg:image|GImage:Data|tiff:Orientation"
EXIF_LOCATION = "exif-ifd3-"
XMP_LOCATION = rb"[\w-]+:(?i:GPS\w+|\w*Latitude|\w*Longt?itude)"
IPTC = "iptc-data"


def read_metadata(image: Any) -> Metadata:
    """The metadata of a libvips image."""
    names = (name for name in image.get_fields() if name.startswith(KINDS))
    return {name: image.get(name) for name in names if "Raw profile" not in name}


def shareable(metadata: Metadata, *, keep_location: bool) -> Metadata:
    """``metadata`` with no previews, and its GPS position only if that is asked for."""
    kept: Metadata = {}
    for name, value in metadata.items():
        if isinstance(value, str):
            if keep_location or not re.search("(?i)gps|latitude|longitude", name):
                kept[name] = value
        elif name == "xmp-data":
            unwanted = XMP_STALE if keep_location else XMP_STALE + b"|" + XMP_LOCATION
            kept[name] = _without(unwanted, value)
        else:
            kept[name] = value
    return kept


def write_metadata(image: Any, metadata: Metadata, *, keep_location: bool) -> None:
    """Give a libvips image this metadata. EXIF data can be cleaned only there."""
    from pyvips import GValue

    for name, value in metadata.items():
        kind = GValue.blob_type if isinstance(value, bytes) else GValue.refstr_type
        image.set_type(kind, name, value)
    # libvips unpacks EXIF data as it is set, and packs whatever is left of it on saving.
    for name in image.get_fields():
        if name in EXIF_STALE or (name.startswith(EXIF_LOCATION) and not keep_location):
            image.remove(name)


def photoshop_block(iptc: bytes) -> bytes:
    """IPTC data as a JPEG holds them."""
    return b"Photoshop 3.0\0008BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2)


def pop_text_chunks(metadata: Metadata) -> list[tuple[bytes, bytes]]:
    """Take out XMP and comments, as a PNG's iTXt chunks. libvips would label them Latin-1."""
    chunks = []
    for name in [name for name in metadata if name.startswith(("xmp-data", "png-comment-"))]:
        keyword = "XML:com.adobe.xmp" if name == "xmp-data" else name.split("-", 3)[3]
        text = value if isinstance(value := metadata.pop(name), bytes) else value.encode()
        chunks.append((b"iTXt", keyword.encode("latin-1", "replace") + bytes(5) + text))
    return chunks


def _without(names: bytes, xmp: bytes) -> bytes:
    """``xmp`` less the properties of these ``names``, which may be elements or attributes."""
    pattern = rb"""(?s)<(%b)\b[^>]*?(?:/>|>.*?</\1>)|(?<![\w-])(?:%b)\s*=\s*(["']).*?\2"""
    return re.sub(pattern % (names, names), b"", xmp)
