"""Sliders over pictures drawn in advance. They need no kernel, so they work on the static site."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from html import escape
from itertools import product

from IPython.display import display
from matplotlib.figure import Figure

# The frames are in row-major order, with one axis for each slider.
_ON_INPUT = (
    "const box = this.closest('figure'); let chosen = 0;"
    "for (const axis of box.querySelectorAll('input')) {"
    "const labels = JSON.parse(axis.dataset.labels);"
    "chosen = chosen * labels.length + +axis.value;"
    "axis.ariaValueText = axis.nextSibling.textContent = labels[axis.value];}"
    "box.querySelectorAll('img').forEach((frame, i) => {frame.hidden = i != chosen;});"
)


def slider(frames: Mapping[str, Figure], *, caption: str, alt: str, start: int = 0) -> None:
    """Display one of ``frames`` at a time, each under its label.

    Args:
        caption: What the figure shows to be true.
        alt: What the pictures look like, for a reader who cannot see them.
        start: The frame to show first.
    """
    pictures = [encode(figure) for figure in frames.values()]
    display(stored_frames(pictures, {"Frame": list(frames)}, [start], caption, alt), raw=True)


def stored_frames(
    pictures: Sequence[str],
    axes: Mapping[str, Sequence[str]],
    start: Sequence[int],
    caption: str,
    alt: str,
) -> dict[str, str]:
    """The output of a cell with a slider for each of the ``axes``, which maps names to labels."""
    first = tuple(labels[i] for labels, i in zip(axes.values(), start, strict=True))
    images = "".join(
        image_tag(picture, alt, ", ".join(labels), hidden=labels != first)
        for picture, labels in zip(pictures, product(*axes.values()), strict=True)
    )
    controls = "".join(
        f'<div><input type="range" min="0" max="{len(labels) - 1}" value="{i}" autocomplete="off" '
        f'aria-label="{escape(name)}" aria-valuetext="{escape(labels[i])}" '
        f'data-labels="{escape(json.dumps(labels))}" style="width:min(90%,30em)" '
        f'oninput="{escape(_ON_INPUT)}">'
        f'<output style="display:block;margin:-.3em 0 .6em">{escape(labels[i])}</output></div>'
        for (name, labels), i in zip(axes.items(), start, strict=True)
    )
    html = (
        f'<figure class="irkit-slider" style="margin:0;text-align:center"><div>{images}</div>'
        f'{controls}<figcaption style="color:inherit">{escape(caption)}</figcaption></figure>'
    )
    return {"text/html": html, "text/plain": f"<Slider: {caption}>"}


def image_tag(picture: str, alt: str, label: str, *, hidden: bool = False) -> str:
    # The class keeps the site's dark theme from dimming the photos.
    return (
        f'<img src="data:image/webp;base64,{picture}" alt="{escape(alt)} ({escape(label)})" '
        f'data-label="{escape(label)}" class="dark-light" style="max-width:100%"'
        f"{' hidden' * hidden}>"
    )


def encode(figure: Figure) -> str:
    """The ``figure`` as WebP, which is a tenth of a PNG's size, in Base64."""
    file = io.BytesIO()
    figure.savefig(file, format="webp", bbox_inches="tight", dpi=100, pil_kwargs={"quality": 88})
    return base64.b64encode(file.getvalue()).decode()
