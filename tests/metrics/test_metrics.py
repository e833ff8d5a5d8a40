import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import scipy.stats
import torch

import irkit
from irkit import metrics
from irkit.metrics import psnr, sliced_wasserstein
from irkit.operators import Grayscale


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


@pytest.mark.parametrize("window", ["uniform", "gaussian"])
def test_ssim_is_wangs_formula(window, photo, randn):
    a, b = photo.double(), (photo + 0.05 * randn(*photo.shape)).clamp(0, 1)
    edge, bessel = (3, 49 / 48) if window == "uniform" else (5, 1)

    def mean(x):
        if window == "uniform":
            return scipy.ndimage.uniform_filter(x.numpy(), (1, 7, 7))
        return scipy.ndimage.gaussian_filter(x.numpy(), (0, 1.5, 1.5), radius=5)

    u, v = mean(a), mean(b)
    spread = bessel * (mean(a * a) - u * u + mean(b * b) - v * v)
    local = (2 * u * v + 1e-4) * (2 * bessel * (mean(a * b) - u * v) + 9e-4)
    local /= (u * u + v * v + 1e-4) * (spread + 9e-4)
    assert metrics.ssim(b, a, window) == pytest.approx(local[:, edge:-edge, edge:-edge].mean())


@pytest.mark.parametrize(
    ("measure", "perfect"),
    [(metrics.ssim, 1), pytest.param(metrics.lpips, 0, marks=pytest.mark.download)],
)
def test_scores_are_per_image_and_the_same_for_bytes(measure, perfect, photo):
    batch = torch.stack([photo, photo.roll(1, -1)])
    scores = measure(batch, photo.expand_as(batch))
    assert scores[0] == pytest.approx(perfect, abs=1e-6)
    assert abs(scores[1] - perfect) > 0.01
    as_bytes = ((x * 255).round().byte() for x in (batch[1], photo))
    assert measure(*as_bytes) == pytest.approx(float(scores[1]), abs=1e-5)
    with pytest.raises(ValueError, match="Cannot compare"):
        measure(batch, photo)
    with pytest.raises(ValueError, match="at least"):
        measure(photo[:, :5], photo[:, :5])


def test_lpips_receives_the_range_that_it_expects(monkeypatch):
    def spy(x, reference):
        return torch.stack([x.min(), reference.max()]).diff()

    monkeypatch.setattr("irkit.metrics.perceptual.perceptual_distance", spy)
    assert metrics.lpips(torch.full((3, 16, 16), -0.2), torch.ones(3, 16, 16)) == 2


def test_consistency_is_the_summed_distance_from_y():
    image, y = torch.full((2, 3, 4, 5), 0.5), torch.full((2, 1, 4, 5), 0.4)
    assert metrics.consistency(image, y, Grayscale()).tolist() == pytest.approx([2, 2])


def test_fid_is_the_frechet_distance_of_the_features(randn):
    a, b = randn(50, 4), 2 * randn(60, 4) + 1
    A, B = np.cov(a.numpy().T), np.cov(b.numpy().T)
    trace = np.trace(A + B - 2 * scipy.linalg.sqrtm(A @ B).real)
    assert metrics.fid(a, b) == pytest.approx(float((a.mean(0) - b.mean(0)).square().sum()) + trace)


def test_kid_is_the_unbiased_discrepancy_and_draws_nothing(randn):
    a, b, state = randn(9, 4), randn(9, 4) + 1, torch.get_rng_state()
    aa, bb, ab = ((u @ v.T / 4 + 1) ** 3 for u, v in ((a, a), (b, b), (a, b)))
    within = (aa.sum() - aa.trace() + bb.sum() - bb.trace()) / (9 * 8)
    assert metrics.kid(a, b) == pytest.approx(float(within - 2 * ab.mean()))
    assert torch.get_rng_state().equal(state)


@pytest.mark.download
def test_inception_features_tell_scenes_apart():
    cat, rocket = (irkit.sample_photo(name) for name in ("cat", "rocket"))
    first, flipped, other = metrics.features(torch.stack([cat, cat.flip(-1), rocket]))
    assert first.shape == (2048,)
    assert (first - flipped).norm() < 0.5 * (first - other).norm()


def test_floats_up_to_255_are_refused(photo):
    with pytest.raises(ValueError, match="255"):
        psnr(255 * photo, 255 * photo.flip(-1))
