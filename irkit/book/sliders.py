"""A slider over pictures drawn in advance. It needs no kernel, so it works on the static site."""

import base64
import io
from collections.abc import Mapping
from html import escape

from IPython.display import display
from matplotlib.figure import Figure

# Shows the chosen frame and its label.
_ON_INPUT = (
    "const box = this.closest('figure');"
    "box.querySelectorAll('img').forEach((frame, i) => {"
    "frame.style.display = i == this.value ? 'block' : 'none';"
    "if (i == this.value) box.querySelector('output').textContent = frame.dataset.label;});"
)


def slider(frames: Mapping[str, Figure], *, caption: str, alt: str, start: int = 0) -> None:
    """Display one of ``frames`` at a time, each under its label.

    Args:
        caption: What the figure shows to be true.
        alt: What the pictures look like, for a reader who cannot see them.
        start: The frame to show first.
    """
    labels = [escape(label) for label in frames]
    images = "".join(
        f'<img src="data:image/webp;base64,{_encode(figure)}" alt="{escape(alt)} ({label})" '
        f'data-label="{label}" '
        f'style="display:{"block" if i == start else "none"};max-width:100%;margin:auto">'
        for i, (label, figure) in enumerate(zip(labels, frames.values(), strict=True))
    )
    html = (
        f'<figure class="irkit-slider" style="margin:0;text-align:center">{images}'
        f'<input type="range" min="0" max="{len(labels) - 1}" value="{start}" autocomplete="off" '
        f'aria-label="Choose a frame" style="width:min(90%,30em)" oninput="{escape(_ON_INPUT)}">'
        f'<output style="display:block">{labels[start]}</output>'
        f"<figcaption><p>{escape(caption)}</p></figcaption></figure>"
    )
    display({"text/html": html, "text/plain": f"<Slider: {caption}>"}, raw=True)


def _encode(figure: Figure) -> str:
    file = io.BytesIO()
    # WebP is a tenth of a PNG's size.
    figure.savefig(file, format="webp", bbox_inches="tight", dpi=100, pil_kwargs={"quality": 88})
    return base64.b64encode(file.getvalue()).decode()
