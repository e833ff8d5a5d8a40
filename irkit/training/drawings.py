"""Made-up screenshots and line art: the flat colours and hard edges that photos lack."""

import string
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

LETTERS = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " " * 20)
_font = cache(ImageFont.load_default)


def random_drawing(side: int, rng: np.random.Generator) -> Tensor:
    """Panels, lines, outlines and text in a few colours, ``(3, side, side)`` on [0, 1]."""
    oversampling = int(rng.choice([1, 2]))  # Some programs antialias, and some do not.
    span = side * oversampling
    palette = [_colour(rng) for _ in range(rng.integers(2, 6))]
    picture = Image.new("RGB", (span, span), palette[0])
    draw = ImageDraw.Draw(picture)
    for _ in range(rng.integers(1, 3 + side // 10)):
        colour, width = palette[rng.integers(len(palette))], int(rng.integers(1, 5))
        (left, top), (right, bottom) = np.sort(rng.integers(-span // 2, 3 * span // 2, (2, 2)), 0)
        box = int(left), int(top), int(right), int(bottom)
        match rng.integers(6):
            case 0:
                draw.rectangle(box, colour)
            case 1:
                draw.rectangle(box, outline=colour, width=width)
            case 2:
                draw.ellipse(box, colour if rng.random() < 0.3 else None, colour, width)
            case 3:
                draw.line(rng.integers(-span // 4, 5 * span // 4, 6).tolist(), colour, width)
            case _:
                lines = ("".join(rng.choice(LETTERS, 20)) for _ in range(rng.integers(1, 4)))
                font = _font(int(rng.integers(9, 28)) * oversampling)
                draw.text(box[:2], "\n".join(lines), colour, font)
    return torch.from_numpy(np.array(picture.reduce(oversampling))).permute(2, 0, 1) / 255


def _colour(rng: np.random.Generator) -> tuple[int, ...]:
    """Mostly white, black or grey, as on a page or a screen."""
    grey = rng.choice([255, 255, 0, int(rng.integers(256))])
    saturation = rng.choice([0, 0, 0.15, 1])
    return tuple(int(grey + saturation * (value - grey)) for value in rng.integers(256, size=3))
