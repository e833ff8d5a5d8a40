"""What happened to a photo, in the words of the command line and the workbench.

This module imports no torch, so that the command line can refuse a missing option at once.
"""

from dataclasses import dataclass, fields
from pathlib import Path

# The options that each task takes.
TASKS = {
    "sr": ("scale", "downsample"),
    "inpaint": ("mask",),
    "deblur": ("blur", "kernel", "boundary"),
    "denoise": (),
    "colorize": ("strokes", "reference"),
    "old-photo": ("mask", "scale", "downsample", "colorize", "strokes", "reference"),
    "cs": ("ratio",),
    "walsh-hadamard": ("ratio",),
}
# Of these, one must be given.
NEEDS = {
    "sr": ("scale",),
    "inpaint": ("mask",),
    "cs": ("ratio",),
    "walsh-hadamard": ("ratio",),
}
SENSING = ("cs", "walsh-hadamard")  # Their measurements are no pictures.
MASKS = ("text", "stripe", "square", "circle", "random", "scratches")
KERNELS = ("uniform", "anisotropic", "motion")


@dataclass(frozen=True)
class Damage:
    """A task with its options. Masks, kernels and hints go by the names of their files."""

    task: str | None = None
    scale: int | None = None
    downsample: str | None = None
    mask: str | None = None
    blur: float | None = None
    kernel: str | None = None
    boundary: str | None = None
    ratio: float | None = None
    colorize: bool | None = None
    strokes: str | None = None
    reference: str | None = None

    def given(self) -> list[str]:
        """The names of the options that are set."""
        return [f.name for f in fields(self)[1:] if getattr(self, f.name) is not None]

    def wants_colour(self) -> bool:
        """Whether the photo counts as grey, and is to be coloured."""
        return self.task == "colorize" or bool(self.colorize or self.strokes or self.reference)

    def files(self) -> list[Path]:
        """The files and folders that the options name."""
        names = self.mask, self.kernel, self.strokes, self.reference
        return [Path(name) for name in names if name and Path(name).exists()]

    def check(self) -> None:
        """Refuse missing options, and those that the task would silently ignore."""
        if self.task is None:
            raise ValueError(
                "Say what was done to the photo with --task, as in --task sr --scale 4."
            )
        given = self.given()
        for name in given:
            if name not in TASKS[self.task]:
                owners = " or ".join(task for task, options in TASKS.items() if name in options)
                raise ValueError(f"--{name} is for --task {owners}, not {self.task}. Leave it out.")
        needed = ("scale",) if "downsample" in given else NEEDS.get(self.task, ())
        if needed and not set(needed) & set(given):
            wanted = " or ".join(f"--{name}" for name in needed)
            raise ValueError(f"--task {self.task} needs {wanted}, which irkit cannot guess.")
