"""Keeping the colours that a file's values stand for, where their description cannot be kept."""

import io
import struct
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor

Chunks = dict[bytes, bytes]  # Of a PNG, by their types.
PROFILE = "icc-profile-data"
COLOUR_CHUNKS = b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI"
SRGB_GAMMA = 0.45455
SRGB_PRIMARIES = 0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06  # With its white point first.


def tones_in_srgb(values: Tensor, profile: bytes, channels: int) -> Tensor:
    """``values`` after the curve that takes a ``profile``'s greys to those of sRGB."""
    import pyvips

    steps = np.linspace(0, 1, 256)
    ramp = pyvips.Image.new_from_array(
        np.repeat(65535 * steps[None, :, None], channels, 2).round().astype("uint16"),
        interpretation="grey16" if channels == 1 else "rgb16",
    ).copy()
    ramp.set_type(pyvips.GValue.blob_type, PROFILE, profile)
    curve = ramp.icc_transform("srgb", embedded=True, depth=16).numpy()[0, :, 1] / 65535
    return torch.from_numpy(np.interp(values.detach().cpu(), steps, curve)).to(values)


def header_chunks(data: bytes) -> Chunks:
    """The chunks that stand before the pixels of a PNG file. libvips shows only some."""
    import png

    return dict(takewhile(lambda chunk: chunk[0] != b"IDAT", png.Reader(bytes=data).chunks()))


def with_chunks(data: bytes, chunks: Sequence[tuple[bytes, bytes]]) -> bytes:
    """The PNG file ``data``, with ``chunks`` after its header."""
    import png

    (header, *rest), file = png.Reader(bytes=data).chunks(), io.BytesIO()
    png.write_chunks(file, [header, *chunks, *rest])
    return file.getvalue()


def needs_png(chunks: Chunks) -> bool:
    """Whether ``chunks`` name primaries or a curve that :func:`gamma_in_srgb` cannot convert."""
    if b"cICP" in chunks:  # By the numbers of ITU-T H.273. 2 is "unspecified".
        return chunks[b"cICP"][0] not in (1, 2) or chunks[b"cICP"][1] not in (1, 2, 6, 13)
    if b"cHRM" in chunks and b"sRGB" not in chunks:
        return not np.allclose(
            np.frombuffer(chunks[b"cHRM"], ">u4") / 1e5, SRGB_PRIMARIES, atol=0.01
        )
    return False


def gamma_in_srgb(values: Tensor, chunks: Chunks) -> Tensor:
    """``values`` under sRGB's curve, if ``chunks`` give them another gamma."""
    if b"gAMA" not in chunks or b"sRGB" in chunks or b"cICP" in chunks:
        return values
    gamma = struct.unpack(">I", chunks[b"gAMA"])[0] / 1e5
    if gamma == 0 or abs(gamma - SRGB_GAMMA) < 0.01:
        return values
    light = values.clamp(0, 1) ** (1 / gamma)
    return torch.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
