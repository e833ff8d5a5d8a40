import pytest
import scipy.stats
import torch

from irkit.metrics import psnr, sliced_wasserstein


def test_psnr_is_per_image():
    reference = torch.zeros(3, 3, 4, 4)
    image = reference + torch.tensor([0.1, 0.01, 0]).view(3, 1, 1, 1)
    assert psnr(image, reference).tolist() == pytest.approx([20, 40, float("inf")])


def test_psnr_of_bytes_does_not_wrap_around():
    a, b = (torch.full((3, 4, 4), v, dtype=torch.uint8) for v in (10, 200))
    assert psnr(a, b) == psnr(a / 255, b / 255)


def test_psnr_never_broadcasts():
    with pytest.raises(ValueError, match=r"\(1, 4, 4\).*\(3, 4, 4\)"):
        psnr(torch.zeros(1, 4, 4), torch.zeros(3, 4, 4))


def test_sliced_wasserstein_is_scipys_distance_in_one_dimension(randn):
    a, b = randn(200, 1), 2 * randn(200, 1) + 1
    assert sliced_wasserstein(a, b) == pytest.approx(
        scipy.stats.wasserstein_distance(a[:, 0], b[:, 0])
    )
