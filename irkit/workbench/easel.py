"""A photo to paint a mask on."""

import numpy as np
import torch
import torch.nn.functional as F
from ipycanvas import MultiCanvas
from PIL import Image, ImageDraw
from torch import Tensor

SIDE = 512  # Of the longer side on screen.


def preview(image: Tensor) -> Tensor:
    """``image`` as RGB at the size that it is shown at."""
    size = [max(1, round(side * SIDE / max(image.shape[1:]))) for side in image.shape[1:]]
    shown = F.interpolate(image[None], size, mode="bilinear", antialias=True)[0]
    return shown.clamp(0, 1).expand(3, -1, -1)


class Easel:
    """The strokes are kept at the photo's own size, however small it is on screen.

    Attributes:
        widget: What to display.
        brush: The width of a stroke, in pixels on screen.
    """

    def __init__(self) -> None:
        self.widget = MultiCanvas(2, width=SIDE, height=1)
        self.brush, self.zoom, self.marks = 8.0, 1.0, Image.new("1", (1, 1))
        self._at: tuple[float, float] | None = None
        top = self.widget[1]
        top.on_mouse_down(self.press)
        top.on_mouse_move(self.drag)
        top.on_mouse_up(self.release)
        top.on_mouse_out(self.release)

    def show(self, photo: Tensor) -> None:
        shown = preview(photo)
        self.widget.height, self.widget.width = shown.shape[1:]
        self.widget[0].put_image_data((255 * shown).byte().permute(1, 2, 0).numpy())
        self.zoom = max(photo.shape[1:]) / SIDE
        self.set(torch.zeros(photo.shape[1:], dtype=torch.bool))

    def set(self, damage: Tensor) -> None:
        """Replace the strokes by a mask, true on the damage."""
        self.marks = Image.fromarray(damage.numpy())
        tint = (preview(damage[None].float())[0] > 0)[..., None] * torch.tensor([255, 0, 255, 200])
        self.widget[1].clear()
        self.widget[1].put_image_data(tint.byte().numpy())

    @property
    def damage(self) -> Tensor:
        return torch.from_numpy(np.array(self.marks).astype(np.uint8) > 0)

    def press(self, x: float, y: float) -> None:
        self._at = x, y
        self.drag(x, y)

    def drag(self, x: float, y: float) -> None:
        if self._at is None:
            return
        top, pen = self.widget[1], ImageDraw.Draw(self.marks)
        top.stroke_style, top.line_width, top.line_cap = "magenta", self.brush, "round"
        top.stroke_line(*self._at, x + 0.01, y)  # A line of no length would not show.
        ends = [(self.zoom * u, self.zoom * v) for u, v in (self._at, (x, y))]
        pen.line(ends, fill=1, width=max(1, round(self.zoom * self.brush)))
        pen.circle(ends[1], self.zoom * self.brush / 2, fill=1)
        self._at = x, y

    def release(self, x: float, y: float) -> None:
        self._at = None
