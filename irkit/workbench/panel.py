"""The workbench's controls, and what they do."""

import base64
from collections.abc import Callable
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import torch

from irkit.io.files import PathLike
from irkit.io.picture import Picture
from irkit.io.reading import decode, load_picture
from irkit.io.samples import sample_photo
from irkit.io.writing import encode, fitting_suffix
from irkit.photo.damage import SENSING, TASKS, Damage
from irkit.photo.drawn import read_mask
from irkit.photo.job import Job
from irkit.priors import load_prior
from irkit.workbench.easel import SIDE, Easel, preview

# Jupyter's server closes the connection on a larger message.
LARGE = 'Up to 10 MB. Open a larger file with Workbench("its name").'


class Workbench(w.VBox):
    """Upload a photo, say what happened to it, compare, and download.

    Args:
        photo: A file to start with; by default a sample.
        settings: Those of :func:`irkit.restore`, such as ``prior``.

    Attributes:
        restored: The last result, as a :class:`~irkit.io.picture.Picture`.
    """

    def __init__(self, photo: PathLike | None = None, **settings: Any) -> None:
        self.noise, prior = settings.pop("noise", None), load_prior(settings.get("prior", "tiny"))
        self.settings, self.easel = settings | {"prior": prior, "progress": False}, Easel()
        self.restored: Picture | None = None
        self.upload = w.FileUpload(accept="image/*", description="Photo", tooltip=LARGE)
        self.task = w.Dropdown(options=[t for t in TASKS if t not in SENSING], description="Task")
        self.scale = w.Dropdown(options=[1, 2, 3, 4, 8], value=2, description="Scale")
        self.blur = w.FloatSlider(1.5, min=0.3, max=8, step=0.1, description="Blur (px)")
        self.brush = w.IntSlider(8, min=1, max=60, description="Brush")
        self.mask = w.FileUpload(accept="image/*", description="Mask")
        self.colorize = w.Checkbox(value=False, description="Colorize")
        self.clear = w.Button(description="Clear mask")
        self.go = w.Button(description="Restore", button_style="primary")
        self.status, self.download = w.HTML(), w.HTML()
        self.compare = w.Image(format="png", layout={"max_width": f"min(100%, {SIDE}px)"})
        self.split = w.IntSlider(50, description="Before/after", readout=False)
        self.outcome = w.VBox([self.compare, self.split, self.download])
        controls = [
            self.upload,
            self.task,
            self.scale,
            self.blur,
            self.brush,
            self.mask,
            self.clear,
            self.colorize,
        ]
        wrapping = {"flex_flow": "row wrap"}
        pictures = w.HBox([w.Box([self.easel.widget]), self.outcome], layout=wrapping)
        super().__init__([w.HBox([*controls, self.go], layout=wrapping), self.status, pictures])

        self.upload.observe(self._guarded(self._take_photo), "value")
        self.mask.observe(self._guarded(self._take_mask), "value")
        self.task.observe(self._guarded(self._show_options), "value")
        self.split.observe(self._guarded(self._draw), "value")
        self.brush.observe(lambda change: setattr(self.easel, "brush", change.new), "value")
        self.clear.on_click(self._guarded(lambda: self.easel.show(self.photo.colour)))
        self.go.on_click(self._guarded(self.restore))
        self.load(Picture(sample_photo("cat")) if photo is None else load_picture(photo), photo)
        self._show_options()

    def load(self, picture: Picture, name: PathLike | None = None) -> None:
        """Start afresh with another photo."""
        self.photo, self.name, self.restored = picture, Path(name or "sample").stem, None
        self.easel.show(picture.colour)
        self.outcome.layout.display = "none"
        self._say(f"{self.name}: {picture.colour.shape[1]}×{picture.colour.shape[2]}")

    def restore(self) -> None:
        """Restore the photo as the controls say."""
        task, marks = self.task.value, self.easel.damage
        if task == "inpaint" and not marks.any():
            raise ValueError("Paint over the damage first, or load a mask.")
        if task == "sr" and self.scale.value == 1:
            raise ValueError("Choose a scale of 2 or more.")
        chosen = {
            "scale": None if self.scale.value == 1 else self.scale.value,
            "blur": self.blur.value,
            "mask": "the painted mask" if marks.any() else None,
            "colorize": self.colorize.value or None,
        }
        damage = Damage(task, **{name: chosen[name] for name in TASKS[task] if name in chosen})
        upright = replace(self.photo, orientation=1)  # The marks were made on it as it is shown.
        job = Job.of(upright, damage, self.noise, lambda name: Picture(marks[None].float()))
        self._say("Restoring…")
        result = (job := job.with_estimates()).restore(**self.settings)
        self.restored, after = job.picture_of(result), preview(result.image)
        before = torch.nn.functional.interpolate(preview(self.photo.colour)[None], after.shape[1:])
        self._shown = before[0], after
        suffix = fitting_suffix(self.restored)
        data = base64.b64encode(encode(self.restored, suffix)).decode()
        name, kind = f"{self.name}-restored{suffix}", "png" if suffix == ".png" else "tiff"
        self.download.value = (
            f'<a download="{escape(name)}" href="data:image/{kind};base64,{data}">'
            f"<u>Download {escape(name)}</u></a>"
        )
        self._draw()
        self.outcome.layout.display = None
        height, width = result.image.shape[1:]
        hint = ". Colours are the prior's guess; irkit.colorize takes hints" * job.guesses_colours()
        self._say(f"{height}×{width}, {result.network_calls} calls, {job.findings(result)}{hint}.")

    def _draw(self) -> None:
        before, after = self._shown
        edge = self.split.value * after.shape[2] // 100
        both = torch.cat([before[..., :edge], after[..., edge:]], 2)
        both[..., edge : edge + 1] = 1
        self.compare.value = encode(Picture(both))

    def _take_photo(self) -> None:
        for file in self.upload.value:
            self.load(decode(bytes(file["content"]), file["name"]), file["name"])

    def _take_mask(self) -> None:
        for file in self.mask.value:
            keep = read_mask(decode(bytes(file["content"]), file["name"]), self.photo, file["name"])
            if keep.shape != self.photo.colour.shape[1:]:
                sizes = ("×".join(map(str, x.shape[-2:])) for x in (keep, self.photo.colour))
                raise ValueError("The mask is {}, but the photo is {}.".format(*sizes))
            self.easel.set(~keep)

    def _show_options(self) -> None:
        owners = {"scale": [self.scale], "blur": [self.blur], "colorize": [self.colorize]}
        for option, controls in (owners | {"mask": [self.brush, self.mask, self.clear]}).items():
            for control in controls:
                control.layout.display = None if option in TASKS[self.task.value] else "none"

    def _guarded(self, action: Callable[[], None]) -> Callable[[object], None]:
        """A callback's error would go to a log that nobody sees, so it is shown here."""

        def callback(event: object) -> None:
            try:
                action()
            except Exception as error:
                self._say(str(error))

        return callback

    def _say(self, text: str) -> None:
        self.status.value = escape(text)
