import pytest
import torch
from scipy import ndimage

from irkit.utils.filters import fine_detail, local_mean, pull_push


@pytest.mark.parametrize("shape", [(2, 3, 7, 12), (1, 1, 1, 5)])
def test_filters_agree_with_scipy(shape, randn):
    x, taps = randn(*shape), torch.tensor([1.0, 2, 1]) / 4
    box = ndimage.uniform_filter(x, (0, 0, 5, 5), mode="nearest")
    binomial = ndimage.convolve(x, torch.outer(taps, taps)[None, None], mode="nearest")
    torch.testing.assert_close(local_mean(x, 5), torch.from_numpy(box))
    torch.testing.assert_close(x - fine_detail(x), torch.from_numpy(binomial))


@pytest.mark.parametrize("threshold", [-1, 0, 2])
def test_filling_keeps_known_pixels_and_stays_within_their_range(threshold, randn):
    x, known = randn(1, 3, 21, 34) + 5, randn(1, 1, 21, 34) > threshold
    filled, values = pull_push(x * known, known.double()), x.masked_select(known)
    assert filled.masked_select(known).equal(values)
    assert values.min() <= filled.min() <= filled.max() <= values.max()


def test_filling_continues_a_ramp():
    x, known = torch.linspace(0, 1, 64).expand(1, 1, 64, 64), torch.ones(1, 1, 64, 64)
    known[..., 20:44, 20:44] = 0
    assert (pull_push(x * known, known) - x).abs().max() < 0.03
