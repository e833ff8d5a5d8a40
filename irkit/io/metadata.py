"""What a photo's file says about it, less the previews that would show what was removed."""

import re
from typing import Any

Notes = dict[str, bytes | str]  # By libvips' names.
KINDS = ("exif-data", "xmp-data", "iptc-data", "png-comment-")
# A maker's note often holds a preview of its own.
EXIF_STALE = ("orientation", "exif-ifd0-Orientation", "exif-ifd2-MakerNote", "jpeg-thumbnail-data")
_NAMES = rb"(?:xmp|xap):Thumbnails|(?:xmp|xap)GImg:image|GImage:Data|tiff:Orientation"
XMP_STALE = rb"""(?s)<(%b)\b[^>]*?(?:/>|>.*?</\1>)|(?:%b)\s*=\s*(["']).*?\2""" % (_NAMES, _NAMES)


def read_notes(image: Any) -> Notes:
    """The notes of a libvips image."""
    notes = {}
    for name in image.get_fields():
        if name.startswith(KINDS) and "Raw profile" not in name:
            note = image.get(name)
            holds_preview = name == "iptc-data" and b"\xff\xd8\xff" in note
            garbled = isinstance(note, str) and "\ufffd" in note  # libvips reads no Latin-1.
            if not (holds_preview or garbled):
                notes[name] = re.sub(XMP_STALE, b"", note) if name == "xmp-data" else note
    return notes


def write_notes(image: Any, notes: Notes) -> None:
    """Give a libvips image these notes."""
    from pyvips import GValue

    for name, note in notes.items():
        image.set_type(
            GValue.blob_type if isinstance(note, bytes) else GValue.refstr_type, name, note
        )
    # libvips unpacks EXIF data as it is set, and packs whatever is left of it on saving.
    for stale in EXIF_STALE:
        image.remove(stale)
