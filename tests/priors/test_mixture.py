import pytest
import scipy.stats
import torch

from irkit.operators import Downsample, Mask
from irkit.priors import GaussianMixture


def test_density_is_scipys(mixture, randn):
    x = 0.5 * randn(5, *mixture.shape)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    expected = sum(
        float(w)
        * scipy.stats.multivariate_normal(m.flatten(), C + 0.09 * torch.eye(6)).pdf(x.flatten(1))
        for w, m, C in parts
    )
    torch.testing.assert_close(mixture.log_prob(x, 0.3).exp(), torch.from_numpy(expected))


def test_denoiser_obeys_tweedies_formula_with_a_sigma_for_each_image(mixture, randn):
    x = randn(4, *mixture.shape).requires_grad_()
    sigma = torch.tensor([0.01, 0.3, 2, 150]).double().view(4, 1, 1, 1)
    (score,) = torch.autograd.grad(mixture.log_prob(x, sigma).sum(), x)
    torch.testing.assert_close(mixture.denoise(x, sigma), x + sigma**2 * score)


def test_exact_samples_have_the_stated_moments(mixture):
    x = mixture.sample(100_000).flatten(1)
    torch.testing.assert_close(x.mean(0), mixture.mean.flatten(), rtol=0, atol=0.006)
    torch.testing.assert_close(x.T.cov(), mixture.covariance, rtol=0, atol=0.004)


def test_posterior_obeys_bayes_rule(mixture, randn):
    A, x = Downsample(2, "average"), 0.4 * randn(6, *mixture.shape)
    y = 0.3 * randn(1, 1, 2)
    log_joint = mixture.log_prob(x) - (A(x) - y).square().flatten(1).sum(1) / (2 * 0.2**2)
    assert (mixture.posterior(y, A, 0.2).log_prob(x) - log_joint).std() < 1e-9


def test_noise_free_posterior_is_the_limit_and_reproduces_y(mixture):
    A = Mask(torch.tensor([[1, 0, 1], [0, 0, 1]]))
    y = A(mixture.sample(1)[0])
    exact, nearly = mixture.posterior(y, A), mixture.posterior(y, A, 1e-5)
    torch.testing.assert_close(exact.weights, nearly.weights, rtol=0, atol=1e-6)
    torch.testing.assert_close(exact.covariance, nearly.covariance, rtol=0, atol=1e-6)
    assert (A(exact.sample(100)) - y).abs().max() < 1e-7


@pytest.mark.parametrize(
    ("weights", "covariance", "message"),
    [
        ([1, 1], torch.eye(2), "Expected weights"),
        ([-1], torch.eye(2), "below 0"),
        ([1], -torch.eye(2), "positive"),
    ],
)
def test_bad_mixture_is_refused(weights, covariance, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(weights, torch.zeros(1, 1, 1, 2), covariance[None])
