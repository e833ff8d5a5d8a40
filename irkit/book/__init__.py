"""What the chapters share: figures, sliders, source listings and toy distributions.

It needs the ``book`` extra. Nothing else in irkit imports it.
"""

from irkit.book.figures import COLOURS, show_images, show_states, use_style
from irkit.book.plane import draw_density, draw_points, plane, toy_prior, two_pixels
from irkit.book.slider import slider
from irkit.book.source import show_source

__all__ = [
    "COLOURS",
    "draw_density",
    "draw_points",
    "plane",
    "show_images",
    "show_source",
    "show_states",
    "slider",
    "toy_prior",
    "two_pixels",
    "use_style",
]
