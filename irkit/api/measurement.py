"""Making a measurement, and storing it with the operator that made it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from irkit import operators
from irkit.inputs.value_range import NoiseLevel, check_image, noise_levels
from irkit.io.files import PathLike
from irkit.io.picture import Picture, Scale
from irkit.io.storage import Format
from irkit.operators import Operator
from irkit.operators.cg import Map
from irkit.operators.function import as_operator
from irkit.utils.seeding import MEASURING, START, Noise, Seed, seeds_for
from irkit.utils.space import Shape, Space

MEASUREMENT = Format("measurement", version=2)
STORABLE = {
    kind.__name__: kind
    for kind in (
        operators.BlockCS,
        operators.Blur,
        operators.Composition,
        operators.Downsample,
        operators.Grayscale,
        operators.Identity,
        operators.Mask,
        operators.WalshHadamard,
    )
}


def degrade(x: Tensor, A: Operator | Map, *, noise: NoiseLevel = 0.0, seed: Seed = 0) -> Tensor:
    """Return ``A(x)`` plus Gaussian noise of standard deviation ``noise``, not clipped.

    ``x`` is one image in [0, 1] or a batch; ``noise`` and ``seed`` may be one for each image.
    """
    check_image("The image", x)
    A = as_operator(A, x.shape[-3:])
    y = A(x)
    batch = y if x.ndim == 4 else y[None]
    levels = noise_levels(noise, len(batch)).to(y).view(-1, *[1] * (batch.ndim - 1))
    space = Space(tuple(batch.shape[1:]), y.dtype)  # On the CPU: the same y on every device.
    n = Noise(seeds_for(seed, len(batch)), space, MEASURING)(START).to(y.device)
    image_space = Space(tuple(x.shape[-3:]), x.dtype, x.device)
    return (batch + levels * n * A.measured(image_space)).view(y.shape)


@dataclass(frozen=True, eq=False)
class Measurement:
    """All that :func:`irkit.restore` needs, in a file that keeps every value exactly.

    Attributes:
        y: The measurement of one image.
        A: The operator that made it.
        noise: The standard deviation of its noise, on [0, 1].
        shape: The image's ``(C, H, W)``, where ``y`` does not tell it.
        like: The picture that was measured, for its depth, colour space and units alone.
    """

    y: Tensor
    A: Operator
    noise: float = 0.0
    shape: Shape | None = None
    like: Picture | None = field(default=None, repr=False)

    def save(self, path: PathLike, *, overwrite: bool = False, permissions: int = 0o666) -> None:
        """Write a safetensors file that allows no more than ``permissions``.

        It replaces an older measurement, but any other file only with ``overwrite``.
        """
        if Path(path).is_file() and not overwrite:
            try:
                MEASUREMENT.load(path)
            except ValueError as error:
                raise ValueError(
                    f"{path} is there already, and is no measurement. Choose another name, or "
                    "pass overwrite=True."
                ) from error
        space = self.A.space_behind(self.y, self.shape)
        if self.y.shape != self.A.measurement_shape(space):
            raise ValueError(f"y is a batch of {len(self.y)}. Save one measurement to a file.")
        shape = [int(side) for side in space.shape]
        noise = noise_levels(self.noise, 1).item()
        tensors = {"y": self.y}
        operator = _pack(self.A, "A", tensors)
        settings: dict[str, Any] = {"operator": operator, "noise": noise, "shape": shape}
        settings["like"] = self.like and _pack_picture(self.like)
        MEASUREMENT.save(path, tensors, settings, permissions)

    @classmethod
    def load(cls, path: PathLike) -> "Measurement":
        """Read what :meth:`save` or ``irkit degrade`` wrote."""
        tensors, settings = MEASUREMENT.load(path)
        try:
            A = _unpack(settings["operator"], tensors)
            like = _unpack_picture(settings["like"]) if settings.get("like") else None
            return cls(tensors["y"], A, settings["noise"], tuple(settings["shape"]), like)
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"{path} lacks or garbles the entry {error}. Use a file as irkit wrote it."
            ) from error


def _pack(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Turn an operator into JSON, moving the tensors in its settings to ``tensors``."""
    if isinstance(value, torch.Tensor):
        tensors[name] = value
        return {"tensor": name}
    if not isinstance(value, Operator):
        return value
    if type(value) not in STORABLE.values():
        raise ValueError(
            f"{value} is code, which a measurement file cannot hold. Save y by itself."
        )
    settings = {key: _pack(v, f"{name}.{key}", tensors) for key, v in value.settings.items()}
    return {"operator": type(value).__name__, "settings": settings}


def _unpack(packed: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(packed, dict):
        return packed
    if "tensor" in packed:
        return tensors[packed["tensor"]]
    settings = {key: _unpack(value, tensors) for key, value in packed["settings"].items()}
    return STORABLE[packed["operator"]](**settings)


def _pack_picture(picture: Picture) -> dict[str, Any]:
    return {name: getattr(picture, name) for name in ("bits", "density", "scale", "imagej")} | {
        "shape": picture.colour.shape,
        "profile": picture.profile and picture.profile.hex(),
        "chunks": {name.decode(): chunk.hex() for name, chunk in picture.chunks.items()},
    }


def _unpack_picture(packed: dict[str, Any]) -> Picture:
    return Picture(
        torch.zeros(()).expand(packed["shape"]),
        bits=packed["bits"],
        profile=packed["profile"] and bytes.fromhex(packed["profile"]),
        density=tuple(packed["density"]),
        chunks={name.encode(): bytes.fromhex(chunk) for name, chunk in packed["chunks"].items()},
        scale=packed["scale"] and Scale(*packed["scale"]),
        imagej=packed["imagej"],
    )
