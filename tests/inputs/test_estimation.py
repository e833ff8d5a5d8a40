"""The bundled estimator, on damage that NumPy, SciPy and Pillow make."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from skimage import data

import irkit
from irkit.inputs.noise_network import BUNDLED
from irkit.operators import Identity, masks

CAT = irkit.sample_photo("cat")


def noise(*shape, width=0.0):
    n = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), (0, width, width))
    return torch.from_numpy(n / n.std()).float()


def test_estimator_is_small():
    assert BUNDLED.stat().st_size < 10**6


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("level", [0.02, 0.05, 0.15])
def test_white_noise_has_its_own_level(level, channels):
    found = irkit.estimate_noise(CAT[:channels] + level * noise(channels, 256, 256))
    assert found.level == pytest.approx(level, rel=0.2)
    assert str(found) == "white noise"


def test_film_grain_is_named_and_counts_for_more_than_its_variance():
    found = irkit.estimate_noise(CAT + 0.04 * noise(1, 256, 256, width=0.8))
    assert str(found) == "correlated colourless noise"
    assert found.level > 0.06


@pytest.mark.parametrize("sign", [1, -1])
def test_noise_that_varies_with_brightness_is_followed(sign):
    x = irkit.sample_photo("astronaut")
    found = irkit.estimate_noise(x + 0.04 * (sign * 1.5 * (x - 0.5)).exp() * noise(3, 256, 256))
    assert (found.shading[-1] / found.shading[0]) ** sign > 1.3
    assert "brightness-dependent" in str(found)


@pytest.mark.parametrize(("scale", "shift"), [(1 / 16, 0), (0.2, 0.7), (255, 0)])
def test_value_range_only_scales_the_levels(scale, shift):
    y = CAT + 0.03 * noise(3, 256, 256, width=0.6)
    full, other = (irkit.estimate_noise(v).spectrum for v in (y, scale * y + shift))
    torch.testing.assert_close(other, scale * full, rtol=1e-2, atol=0)


@pytest.mark.parametrize("name", ["gravel", "grass", "brick"])
@pytest.mark.parametrize("side", [128, 256, 512])
def test_clean_texture_is_not_taken_for_noise(name, side):
    image = Image.fromarray(getattr(data, name)()).resize((side, side), Image.LANCZOS)
    y = torch.from_numpy(np.array(image))[None] / 255
    assert (irkit.restore(y, Identity()).image - y).std() < 0.2 * y.std()


def test_what_the_mask_hides_has_no_effect():
    y, keep = CAT + 0.05 * noise(3, 256, 256), masks.scratches(256, 256, 0.1)
    keep[:, :100] = False
    black, other = (irkit.estimate_noise(y.where(keep, v), keep).level for v in (0, torch.nan))
    assert black == other == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("shape", [(3, 1, 1), (1, 5, 300), (3, 70, 70)])
def test_flat_or_tiny_picture_is_clean(shape):
    assert str(irkit.estimate_noise(torch.full(shape, 0.4))) == "clean"
    assert irkit.estimate_blur(torch.full(shape, 0.4)) == 0.3


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
@pytest.mark.parametrize("width", [0, 1, 2, 3, 5])
def test_blur_is_estimated_closely_and_not_too_wide(width, name):
    y = ndimage.gaussian_filter(irkit.sample_photo(name), (0, width, width))
    found = irkit.estimate_blur(torch.from_numpy(y) + 0.005 * noise(3, 256, 256))
    assert 0.85 * width - 0.3 <= found <= max(1.12 * width, 0.4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CAT[None],), "one grey or RGB image"),
        ((CAT.numpy(),), "ndarray"),
        ((CAT, torch.ones(8, 8)), r"keep has shape \(8, 8\)"),
        ((CAT, torch.zeros(256, 256)), "false everywhere"),
        ((CAT * torch.nan,), "NaN"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        irkit.estimate_noise(*arguments)
