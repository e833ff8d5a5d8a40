"""What the chapters share: figures, sliders, source listings, checks and toy distributions.

It needs the ``book`` extra. Nothing else in irkit imports it.
"""

from irkit.book.exercises import check
from irkit.book.figures import COLOURS, show_images, show_states
from irkit.book.opening import start
from irkit.book.plane import draw_density, draw_points, plane, toy_prior, two_pixels
from irkit.book.slider import slider
from irkit.book.source import show_source

__all__ = [
    "COLOURS",
    "check",
    "draw_density",
    "draw_points",
    "plane",
    "show_images",
    "show_source",
    "show_states",
    "slider",
    "start",
    "toy_prior",
    "two_pixels",
]
