import pytest
import torch

from irkit.priors import GaussianMixture
from irkit.spectral import VARIANCES, GaussianModel
from irkit.utils.space import Space


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 3, 6), (3, 1, 1)])
def test_filter_is_the_dense_gaussians_denoiser(shape, randn):
    model, d = GaussianModel(Space(shape, torch.float64)), torch.Size(shape).numel()
    covariance = model.filter(torch.eye(d).double().view(d, *shape), model.S).view(d, d)
    dense = GaussianMixture([1], torch.zeros(1, *shape), covariance[None])
    x, sigma = randn(2, *shape), torch.tensor([0.1, 3]).double().view(2, 1, 1, 1)
    torch.testing.assert_close(model.denoise(x, sigma), dense.denoise(x, sigma))
    assert covariance.trace() / d == pytest.approx(sum(VARIANCES[: shape[0]]) / 3, rel=1e-5)
