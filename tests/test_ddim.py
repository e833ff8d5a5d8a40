import pytest
import torch
from diffusers import DDIMScheduler, DDPMScheduler

from irkit import DDIM, DDPM
from irkit.utils.seeding import START


@pytest.mark.parametrize("eta", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("steps", [10, 50])
@pytest.mark.parametrize("kind", ["mixture", "tiny"])
def test_ddim_agrees_with_diffusers_on_the_same_noise(kind, steps, eta, request):
    prior = request.getfixturevalue(kind)
    shape = getattr(prior, "shape", (3, 8, 8))
    chain = DDIM(eta, steps).chain(prior, shape, range(2))
    theirs = DDIMScheduler(clip_sample=False)
    theirs.set_timesteps(steps)
    x = chain.noise(START)
    for k, t in enumerate(theirs.timesteps):
        a, b = theirs.alphas_cumprod[t].sqrt(), (1 - theirs.alphas_cumprod[t]).sqrt()
        eps = (x - a * prior.denoise(x / a, b / a)) / b
        x = theirs.step(eps, t, x, eta=eta, variance_noise=chain.noise(k)).prev_sample
    torch.testing.assert_close(chain.run(), x, rtol=0, atol=5e-4)  # Their schedule is float32.


@pytest.mark.parametrize(("ours", "name"), [("posterior", "fixed_small"), ("beta", "fixed_large")])
def test_ddpm_agrees_with_diffusers_on_the_same_noise(ours, name, mixture, monkeypatch):
    chain = DDPM(steps=20, variance=ours).chain(mixture, mixture.shape, range(4))
    theirs = DDPMScheduler(clip_sample=False, variance_type=name)
    theirs.set_timesteps(20)
    x = chain.noise(START)
    for k, (t, level) in enumerate(zip(theirs.timesteps, chain.levels, strict=True)):
        draw = "diffusers.schedulers.scheduling_ddpm.randn_tensor"
        monkeypatch.setattr(draw, lambda *_, k=k, **__: chain.noise(k))
        x = theirs.step(mixture(x, level).float(), t, x).prev_sample
    torch.testing.assert_close(chain.run(), x, rtol=0, atol=5e-4)


@pytest.mark.parametrize("method", [DDIM(steps=250), DDPM(steps=250, variance="beta")], ids=str)
def test_samples_have_the_mixtures_moments(method, mixture):
    x = method.chain(mixture, mixture.shape, range(2000), torch.float64).run().flatten(1)
    spread = mixture.covariance.diagonal().sqrt()
    # Four standard errors of 2000 samples.
    assert ((x.mean(0) - mixture.mean.flatten()) / spread).abs().max() < 0.09
    assert ((x.T.cov() - mixture.covariance) / spread.outer(spread)).abs().max() < 0.13


def test_eta_zero_uses_no_noise_after_the_start(mixture, randn):
    x_T = randn(1, *mixture.shape)
    one, other = (DDIM(steps=10).chain(mixture, mixture.shape, [s]).run(x_T) for s in (0, 1))
    assert one.equal(other)
    assert not one.equal(DDIM(steps=10).chain(mixture, mixture.shape).run(-x_T))
