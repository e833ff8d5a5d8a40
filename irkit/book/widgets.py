"""Live figures: controls that redraw in a running notebook, and stored frames everywhere else."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from importlib.util import find_spec
from itertools import product
from numbers import Integral, Real
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from irkit.book.sliders import encode, image_tag, stored_frames
from irkit.utils.notebook import in_live_notebook

MOST_FRAMES = 64
WIDGET = "application/vnd.jupyter.widget-view+json"


def live(
    draw: Callable[..., Figure], values: Mapping[str, Iterable[Any]], *, caption: str, alt: str
) -> None:
    """Display a figure with a control for each of its parameters.

    In a running notebook the controls are ipywidgets, and ``draw`` is called for each setting.
    A saved notebook and the site have no kernel, so they show one stored frame for each
    combination of the ``values``.

    Args:
        draw: Takes the parameters by name, and returns a matplotlib figure. The controls start
            at its defaults, or else at the first of the ``values``.
        values: For each parameter, the values to store. In a running notebook, numbers give a
            slider from the least to the greatest, in whole steps if all are integers. Other
            values give a menu there.
        caption: What the figure shows to be true, as plain text.
        alt: What the pictures look like, for a reader who cannot see them.
    """
    grid = {name: _distinct(name, stored) for name, stored in values.items()}
    if not grid or math.prod(map(len, grid.values())) > MOST_FRAMES:
        raise ValueError(f"The values must have between 2 and {MOST_FRAMES} combinations.")
    start = {name: _default(draw, name, stored) for name, stored in grid.items()}

    def picture(setting: Mapping[str, Any]) -> str:
        figure = draw(**setting)
        if not isinstance(figure, Figure):
            raise TypeError(f"draw must return its matplotlib figure, but returned {figure!r}.")
        plt.close(figure)
        return encode(figure)

    pictures = [picture(dict(zip(grid, one, strict=True))) for one in product(*grid.values())]
    labels = {name: [_label({name: v}) for v in stored] for name, stored in grid.items()}
    first = [grid[name].index(value) for name, value in start.items()]
    output: dict[str, Any] = stored_frames(pictures, labels, first, caption, alt)
    if in_live_notebook() and find_spec("ipywidgets"):
        panel = _panel(picture, grid, start, caption, alt)
        output[WIDGET] = {"model_id": panel.model_id, "version_major": 2, "version_minor": 0}
    display(output, raw=True)


def _panel(
    picture: Callable[[Mapping[str, Any]], str],
    grid: Mapping[str, Sequence[Any]],
    start: Mapping[str, Any],
    caption: str,
    alt: str,
) -> Any:
    import ipywidgets

    controls = {name: _control(name, stored, start[name]) for name, stored in grid.items()}
    view = ipywidgets.HTML()

    def redraw(change: object = None) -> None:
        setting = {name: control.value for name, control in controls.items()}
        try:
            view.value = image_tag(picture(setting), alt, _label(setting))
        except Exception as error:  # Jupyter would hide it in its log, and keep the old picture.
            view.value = escape(f"With {_label(setting)}: {type(error).__name__}: {error}")

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([view, *controls.values(), ipywidgets.HTML(escape(caption))])


def _control(name: str, stored: Sequence[Any], value: Any) -> Any:
    import ipywidgets

    common = {"value": value, "description": name, "layout": {"width": "min(100%, 36em)"}}
    common["style"] = {"description_width": "9em"}
    if not all(isinstance(v, Real) and not isinstance(v, bool) for v in stored):
        return ipywidgets.Dropdown(options=[(str(v), v) for v in stored], **common)
    # While the handle is dragged, redrawing at each position would queue up seconds of work.
    common |= {"min": min(stored), "max": max(stored), "continuous_update": False}
    if all(isinstance(v, Integral) for v in stored):
        return ipywidgets.IntSlider(**common)
    power = math.floor(math.log10((max(stored) - min(stored)) / 20))  # For 20 to 200 positions.
    return ipywidgets.FloatSlider(step=10**power, readout_format=f".{max(0, -power)}f", **common)


def _distinct(name: str, stored: Any) -> list[Any]:
    values = stored.tolist() if hasattr(stored, "tolist") else stored
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    values = list(values)
    if len({_label({name: v}) for v in values}) < max(2, len(values)):
        raise ValueError(f"{name} needs a list of two or more different values, not {stored!r}.")
    return values


def _default(draw: Callable[..., Figure], name: str, stored: Sequence[Any]) -> Any:
    parameter = inspect.signature(draw).parameters.get(name)
    if parameter is None or parameter.default is parameter.empty:
        return stored[0]
    if parameter.default not in stored:
        raise ValueError(f"The values of {name} must include its default, {parameter.default!r}.")
    return parameter.default


def _label(setting: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} = {v:.4g}" if isinstance(v, float) else f"{name} = {v}"
        for name, v in setting.items()
    )
