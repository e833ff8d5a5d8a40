import io

import numpy as np
import pytest
import scipy.fft
import torch
from PIL import Image

import irkit
from irkit.inputs.jpeg import block_dct, inverse_block_dct


def compressed(mode, quality):
    pixels = (irkit.sample_photo("cat") * 255).round().byte().permute(1, 2, 0).numpy()
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", quality=quality)
    image = Image.open(file)
    table = torch.tensor(image.quantization[0]).view(8, 8)
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1) / 255, table


def test_block_dct_agrees_with_scipy_and_inverts(randn):
    x = randn(2, 16, 24)
    expected = scipy.fft.dctn(x[1, 8:, 16:].numpy(), norm="ortho")
    torch.testing.assert_close(block_dct(x)[1, 1, 2], torch.from_numpy(expected))
    torch.testing.assert_close(inverse_block_dct(block_dct(x)), x)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("quality", [10, 50, 85])
@pytest.mark.parametrize("edited", [False, True])
def test_table_read_from_the_pixels_is_the_files(edited, quality, mode):
    (y, table), corner = compressed(mode, quality), (0, 0)
    if edited:  # Turned and cropped.
        y, table, corner = y.rot90(1, (1, 2))[:, 3:, 6:], table.T, (5, 2)
    found = irkit.estimate_noise(y).jpeg
    seen = found.steps.isfinite()
    assert found.corner == corner
    assert seen[:2, :2].all()
    assert ((255 * found.steps - table)[seen].abs() <= 1.01).all()


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "rocket"])
def test_uncompressed_picture_has_no_table(name, noise):
    y = irkit.degrade(irkit.sample_photo(name), irkit.operators.Identity(), noise=noise)
    assert irkit.estimate_noise(y).jpeg is None
