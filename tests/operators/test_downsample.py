import numpy as np
import pytest
import torch
from PIL import Image

from irkit.operators import Downsample


@pytest.mark.parametrize("factor", range(2, 17))
def test_bicubic_is_pillows_away_from_the_edges(factor, randn):
    x = randn(1, 7 * factor, 9 * factor).float()
    theirs = np.array(Image.fromarray(x[0].numpy()).resize((9, 7), Image.Resampling.BICUBIC))
    np.testing.assert_allclose(Downsample(factor)(x)[0, 2:-2, 2:-2], theirs[2:-2, 2:-2], atol=1e-5)


@pytest.mark.parametrize("kernel", ["bicubic", "average"])
@pytest.mark.parametrize(("size", "small"), [((37, 53), (10, 14)), ((1, 1), (1, 1))])
def test_flat_image_stays_flat_and_nothing_is_cropped(kernel, size, small):
    y = Downsample(4, kernel)(torch.full((3, *size), 0.3))
    torch.testing.assert_close(y, torch.full((3, *small), 0.3))


@pytest.mark.parametrize("factor", [0, 1, 17, 2.5, "4", True])
def test_bad_factor_is_refused(factor):
    with pytest.raises(ValueError, match="from 2 to 16"):
        Downsample(factor)


def test_side_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"8200 pixels.*8192"):
        Downsample(2)(torch.zeros(1, 2, 8200))
