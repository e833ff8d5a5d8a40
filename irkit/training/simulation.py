"""Made-up damage of the kinds that lenses, sensors, film and software do, with its true values."""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple, SupportsInt

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.inputs.bands import OPPONENT, frequencies, mix_channels
from irkit.operators import kernels
from irkit.training.drawings import random_drawing
from irkit.utils.filters import fine_detail, local_mean

Rng = np.random.Generator
MARGIN = 8  # Around each patch, for the filters to wrap around in.
UNKNOWN = math.nan  # A true value that is not defined, and is left out of the loss.


class Example(NamedTuple):
    """Patches ``(P, 3, H, W)`` of one picture, and what was done to it.

    Attributes:
        noise: All that was added to the blurred picture, by compression too.
        grain: What was added before compression.
    """

    patches: Tensor
    noise: Tensor
    grain: Tensor
    blur: Tensor
    aliasing: Tensor


def simulate(
    photos: Sequence[Tensor], count: int, side: int, rng: Rng, covered: float = 0.12
) -> Example:
    """``count`` patches of one of the 8-bit ``photos``, all damaged alike.

    With the probability ``covered``, parts are then hidden by something that has no noise, as
    borders, captions and filled scratches are.
    """
    x, blur, aliasing = _scene(photos, count, side + 2 * MARGIN, rng)
    if rng.random() < 0.45:
        soft, width = _blurred(x, rng)
        if rng.random() < 0.15:  # A sharp subject before a soft background is no blurred photo.
            x, aliasing = soft.lerp(x, _subject(x, rng)), UNKNOWN
        else:
            x, blur, aliasing = soft, blur + width, 0.0
    elif rng.random() < 0.25:  # Scanners and editors sharpen, which makes texture look like grain.
        x, aliasing = x + rng.uniform(0.3, 1.5) * fine_detail(x), UNKNOWN
    if grey := rng.random() < 0.2:
        x = x.mean(1, keepdim=True).expand_as(x)
    if rng.random() < 0.25:  # Dark or faded.
        contrast = rng.uniform(0.2, 0.9)
        x = contrast * x + (1 - contrast) * rng.choice([0, rng.random()])
    x = x.clamp(0, 1)

    y = _noisy(x, rng) if rng.random() < 0.62 else x
    y = y.mean(1, keepdim=True).expand_as(y) if grey else y
    grain = y - x
    if rng.random() < 0.5:
        if rng.random() < 0.25:  # By the camera, and then again by an app.
            y = _jpeg(y, rng.integers(85, 99), rng)
        y = _jpeg(y, rng.choice([rng.integers(5, 99), rng.integers(65, 96)]), rng)
    elif rng.random() < 0.75:
        y = (y.clamp(0, 1) * 255).round() / 255
    noise = y - x
    if rng.random() < covered:
        hidden = random_drawing(x.shape[-1], rng).mean(0)
        hidden = (hidden - hidden.median()).abs() > 0.05
        y = y.where(~hidden, local_mean(y, 7) if rng.random() < 0.6 else rng.random())

    top, left = rng.integers(MARGIN - 4, MARGIN + 4, 2)  # JPEG's blocks may lie anywhere.
    y, noise, grain = (v[..., top : top + side, left : left + side] for v in (y, noise, grain))
    return Example(y, noise.half(), grain.half(), torch.tensor(blur), torch.tensor(aliasing))


def _scene(
    photos: Sequence[Tensor], count: int, side: int, rng: Rng
) -> tuple[Tensor, float, float]:
    """Clean patches on [0, 1], with their blur and their aliasing."""
    kind, photo = rng.random(), photos[int(rng.integers(len(photos)))]
    if kind < 0.04:
        return torch.stack([random_drawing(side, rng) for _ in range(count)]), 0.0, UNKNOWN
    if kind < 0.1:
        return _texture(count, side, rng), UNKNOWN, 0.0
    if kind < 0.17:
        return _dead_leaves(photo, count, side, rng), 0.0, UNKNOWN
    if kind < 0.31:  # A camera's own pixels are far finer than its lens resolves.
        small = _crops(photo, count, int(side / rng.uniform(1.3, 5)), rng)
        return F.interpolate(small, side, mode="bicubic"), UNKNOWN, 0.0
    if kind < 0.6:
        return _crops(photo, count, side, rng), 0.0, 0.0
    factor = min(int(rng.integers(2, 5)), min(photo.shape[1:]) // side)
    large = _crops(photo, count, side * factor, rng)
    reduced = F.interpolate(large, side, mode="bicubic", antialias=True)
    if rng.random() < 0.5:
        return reduced, 0.0, 0.0
    mode = rng.choice(["area", "bilinear", "bicubic", "nearest-exact"])
    x = F.interpolate(large, side, mode=mode)
    detail = fine_detail(x)
    return x, 0.0, float(((x - reduced) * detail).sum() / (detail.square().sum() + 1e-9))


def _dead_leaves(photo: Tensor, count: int, side: int, rng: Rng) -> Tensor:
    """Shapes of all sizes that hide each other, as in rubble or a crowd: no place is calm."""
    span, smallest = 2 * side, rng.uniform(2, 6)
    layers = _crops(photo, 4, span, rng)
    labels = Image.new("L", (span, count * span))
    draw = ImageDraw.Draw(labels)
    # With this power law, the picture looks alike at every scale (Lee, Mumford and Huang 2001).
    radii = smallest / rng.uniform(0.01, 1, (int(count * span**2 / smallest**2 / 3), 1)) ** 0.5
    centres = rng.random((len(radii), 1, 2)) * labels.size
    corners = centres + radii[..., None] * rng.normal(size=(len(radii), 3, 2))
    for number, triangle in enumerate(corners.reshape(-1, 6).tolist()):
        draw.polygon(triangle, number % 256)
    leaf = torch.from_numpy(np.array(labels)).long().view(count, 1, span, span)
    surface = layers.gather(0, (leaf % 4).expand(-1, 3, -1, -1))
    light = torch.from_numpy(rng.normal(0, rng.uniform(0.1, 0.5), 256)).float().exp()
    x = surface.lerp(surface.mean((0, 2, 3), keepdim=True), rng.random()) * light[leaf]
    return F.interpolate(x.clamp(0, 1), side, mode="bicubic", antialias=True)


def _texture(count: int, side: int, rng: Rng) -> Tensor:
    """Something like gravel or cloth all over. Few photos are that, and it is no noise."""
    zoom = int(rng.integers(1, 3))
    n = torch.from_numpy(
        rng.standard_normal((count, 2, zoom * side, zoom * side), dtype=np.float32)
    )
    n = _filtered(n, rng.uniform(0.5, 2.5), rng.uniform(0, 1))
    first, second = (n / n.std()).split(1, 1)
    # Cracks, plateaus or glints, so that its values are not Gaussian.
    x = (first.abs().sqrt(), (3 * first).tanh(), first * second.abs())[rng.integers(3)]
    x = F.interpolate(x + rng.uniform(0, 0.4) * second, side, mode="bicubic", antialias=True)
    dark, light = torch.from_numpy(rng.uniform(0, 0.3, (2, 3, 1, 1))).float()
    return dark.lerp(1 - light, (x - x.min()) / (x.max() - x.min()))


def _crops(photo: Tensor, count: int, side: int, rng: Rng) -> Tensor:
    """Crops from all over ``photo``, or at times only the busiest, which look most like noise."""
    tries = count * (6 if rng.random() < 0.35 else 1)
    corners = rng.integers(np.array(photo.shape[1:]) - side + 1, size=(tries, 2))
    crops = [photo[:, top : top + side, left : left + side] for top, left in corners]
    if tries > count:
        crops.sort(key=lambda crop: -float(crop[1, ::8].float().diff().abs().sqrt().mean()))
    x = torch.stack(crops[:count])[:, rng.permutation(3) if rng.random() < 0.3 else slice(None)]
    return x.rot90(int(rng.integers(4)), (2, 3)) / 255


def _blurred(x: Tensor, rng: Rng) -> tuple[Tensor, float]:
    if (kind := rng.random()) < 0.62:
        width = rng.uniform(0.3, 4.5) if rng.random() < 0.4 else rng.uniform(0.4, 2.2)
        kernel = kernels.gaussian(width, 25)
    elif kind < 0.74:  # A lens out of focus. The Gaussian of the same variance would ring.
        radius, offsets = rng.uniform(1.5, 9), torch.arange(-12.0, 13)
        disc = (radius + 0.5 - torch.hypot(offsets, offsets[:, None])).clamp(0, 1)
        width, kernel = 0.4 * radius, disc / disc.sum()
    else:
        taps, seed = 2 * int(rng.integers(2, 13)) + 1, int(rng.integers(2**32))
        width, kernel = UNKNOWN, kernels.motion(taps, rng.choice([0, rng.random()]), seed)
    reach, side = len(kernel) // 2, x.shape[-1]
    size = (side + 32,) * 2
    blurred = irfft2(rfft2(F.pad(x, (16,) * 4, mode="reflect")) * rfft2(kernel.float(), size), size)
    return blurred[..., 16 + reach :, 16 + reach :][..., :side, :side], width


def _subject(x: Tensor, rng: Rng) -> Tensor:
    """1 on the busier parts of the patches ``x``, which make up an eighth to a half of them."""
    busy = local_mean(local_mean(fine_detail(x).abs().mean(1, keepdim=True), 15), 15)
    threshold = busy[..., MARGIN:-MARGIN, MARGIN:-MARGIN].quantile(rng.uniform(0.5, 0.88))
    return local_mean((busy >= threshold).float(), 3)


def _noisy(x: Tensor, rng: Rng) -> Tensor:
    """``x`` with white noise, a sensor's, film grain, or what a camera's smoothing leaves."""
    level = math.exp(rng.uniform(math.log(1 / 255), math.log(55 / 255)))
    n = torch.from_numpy(rng.standard_normal(x.shape, dtype=np.float32))
    kind = rng.choice(["white", "sensor", "film", "smoothed"], p=[0.24, 0.2, 0.2, 0.36])
    if kind == "sensor":
        n = _demosaiced(n, rng)
    elif kind == "film":
        n = _filtered(n, rng.choice([0, rng.uniform(0.3, 1.3)]), 0)
        n = n[:, :1].lerp(n, rng.choice([0, 0, rng.random(), 1]))
    elif kind == "smoothed":
        slope, width = rng.uniform(0, 0.7), rng.uniform(0, 0.8)
        colour = _filtered(n[:, 1:], width + rng.uniform(0, 2.5), slope) * rng.uniform(0.3, 1.6)
        n = mix_channels(OPPONENT.T, torch.cat([_filtered(n[:, :1], width, slope), colour], 1))
        level = level**0.7 * (3 / 255) ** 0.3
    n = n / n.std()
    if rng.random() < (0.25 if kind == "white" else 0.6):  # It varies with brightness.
        brightness = x if rng.random() < 0.5 else x.mean(1, keepdim=True)
        linear, square = rng.normal(0, 1.2), rng.uniform(-5, 1)
        gain = (linear * (brightness - 0.45) + square * (brightness - 0.45) ** 2).exp()
        n = n * gain / gain.square().mean().sqrt()
    y = x + level * n
    return y if kind == "white" and rng.random() < 0.4 else y.clamp(0, 1)


def _filtered(n: Tensor, width: float, slope: float) -> Tensor:
    """``n`` under a Gaussian blur of this ``width``, and a power law of this ``slope``."""
    frequency = frequencies(*n.shape[-2:])
    gain = (-2 * (math.pi * width * frequency) ** 2).exp() * (frequency + 0.02) ** -slope
    return irfft2(rfft2(n) * gain, n.shape[-2:])


def _demosaiced(n: Tensor, rng: Rng) -> Tensor:
    """Noise on a Bayer mosaic, interpolated for each colour alone or along with green."""
    sites = torch.zeros(n.shape[1:])
    sites[0, ::2, ::2] = sites[1, 1::2, ::2] = sites[1, ::2, 1::2] = sites[2, 1::2, 1::2] = 1

    def interpolated(values: Tensor) -> Tensor:
        known = values * sites
        return values.where(sites > 0, (known - fine_detail(known)) / (sites - fine_detail(sites)))

    n = n * torch.tensor([rng.uniform(1, 1.5), 1, rng.uniform(1, 1.5)]).view(3, 1, 1).float()
    green = interpolated(n)[:, 1:2] * rng.choice([0, 1])
    return interpolated(n - green) + green


def _jpeg(y: Tensor, quality: SupportsInt, rng: Rng) -> Tensor:
    column = (torch.cat(list(y), 1).clamp(0, 1) * 255).round().byte().permute(1, 2, 0)
    file, subsampling = io.BytesIO(), int(rng.choice([0, 1, 2, 2, 2]))
    Image.fromarray(column.numpy()).save(
        file, "JPEG", quality=int(quality), subsampling=subsampling
    )
    return (
        torch.stack(torch.from_numpy(np.array(Image.open(file))).permute(2, 0, 1).chunk(len(y), 1))
        / 255
    )
