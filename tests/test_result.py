"""What a result says of itself is true."""

from dataclasses import dataclass

import pytest
import torch

import irkit
from irkit.api.registry import METHODS
from irkit.ddnm import Projection
from irkit.ddnm_plus import DampedRule
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Function, Mask, Nonlinear, kernels, masks
from irkit.priors import DiffusionModel, Prior
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.step import Step
from irkit.unrolled import is_affine, linear_part

X = irkit.sample_photo("cat")[:, 96:128, 96:128]
STREAK = Blur(kernels.motion(7), "reflect")


class Clipped(Projection):
    def guide(self, x0, level):
        return super().guide(x0.clamp(-0.3, 0.3), level)


@dataclass(frozen=True)
class ClippedDeqIR(irkit.DeqIR):
    def step(self, prior, problem):
        return Step(prior, Clipped(problem.y, problem.A))


@pytest.mark.parametrize("solver", [None, "parallel"])
@pytest.mark.parametrize(
    ("kind", "A", "noise"), [(irkit.DeqIR, STREAK, 0.05), (ClippedDeqIR, Downsample(2), 0)]
)
def test_rule_that_is_not_affine_converges_to_the_sequential_result(kind, A, noise, solver):
    y, method = irkit.degrade(X, A, noise=noise), kind(steps=10, rounds=100, tolerance=1e-4)
    settings = {"method": method, "noise": noise, "precision": "float32"}
    result, sequential = (irkit.restore(y, A, solver=s, **settings) for s in (solver, "sequential"))
    assert result.converged
    assert psnr(result.image, sequential.image) > 50
    assert result.image.diff().std() > 0.01  # The steps have done something.


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("A", [Downsample(2), STREAK], ids=["SVD", "CG"])
@pytest.mark.parametrize("name", [*METHODS, "scalar"])
def test_rule_that_says_it_is_affine_is(name, A, noise, randn, tiny):
    if (name, A) == ("ddrm", STREAK):
        return pytest.skip("It needs an SVD.")
    method = METHODS.get(name, irkit.DDNM(rule="scalar"))
    chain = method.chain(tiny, Problem.of(A(randn(1, 3, 8, 8)), A, noise))
    rule, level, (u, v) = chain.step.rule, chain.levels[-3], randn(2, 1, 3, 8, 8)
    gap = (
        linear_part(rule, u + 2 * v, level)
        - linear_part(rule, u, level)
        - 2 * linear_part(rule, v, level)
    )
    assert gap.abs().max() < 1e-8 or not is_affine(rule)
    if isinstance(rule, DampedRule) and not noise:  # The check can fail.
        assert gap.abs().max() > 1e-8


def test_result_that_does_not_explain_y_has_not_converged():
    clipping = Nonlinear(lambda x: (1.6 * x).clamp(max=1), X.shape)
    white = irkit.restore(clipping(X), clipping, method=irkit.DPS(steps=20, zeta=1e-6))
    assert psnr(white.image, X) < 15
    assert not white.converged
    A = Mask(masks.text(32, 32))
    assert not irkit.restore(A(X), A, method=irkit.CDDB(steps=10, rho=1e-3)).converged
    assert irkit.restore(A(X), A, method=irkit.CDDB(steps=10)).converged


def test_network_calls_are_counted():
    @dataclass(frozen=True)
    class Thrice(irkit.DDNM):
        def step(self, prior, problem):
            def mean(x_t, level):
                return sum(prior(x_t + shift, level) for shift in (-0.01, 0, 0.01)) / 3

            return Step(mean, super().step(prior, problem).rule)

    A = Downsample(2)
    result = irkit.restore(A(torch.stack([X, X])), A, method=Thrice(steps=10), noise=0)
    assert result.network_calls == 30


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", ["tiny", "gaussian", "epsilon", "sample", "v_prediction"])
def test_denoising_no_noise_gives_the_image(kind, channels, tiny):
    x = 2 * X[None, :channels] - 1
    space = Downsample(2).space_behind(x[..., ::2, ::2])
    priors = {"tiny": tiny, "gaussian": GaussianModel(space)}
    prior = priors.get(kind) or DiffusionModel(lambda x, t: x / 2, predicts=kind, size=16)
    denoised = prior.prepared(space, "float32").denoise(x, torch.tensor(0.0))
    torch.testing.assert_close(denoised, x)


@pytest.mark.parametrize(
    "A",
    [
        Nonlinear(lambda x: torch.from_numpy(x.numpy() ** 2), X.shape),
        Nonlinear(lambda x: x.detach() ** 2, X.shape),
        Nonlinear(lambda x: (8 * x).round(), X.shape),
        Nonlinear(lambda x: x // 0.1, X.shape),
        Nonlinear(lambda x: x.sigmoid().mul_(2), X.shape),
        Function(lambda x: torch.from_numpy(x.numpy() / 2), X.shape, adjoint=lambda y: y / 2),
    ],
)
def test_function_with_no_gradient_is_named(A):
    with pytest.raises(ValueError, match="needs the gradient"):
        irkit.restore(A(X), A, method="dps", steps=2, noise=0)


def test_dps_does_not_depend_on_its_batch():
    y = irkit.degrade(torch.stack([X, X.flip(-1)]), A := Downsample(2), noise=0.1)
    settings = {"method": "dps", "steps": 10, "noise": 0.1}
    assert irkit.restore(y, A, **settings).image[1].equal(irkit.restore(y[1], A, **settings).image)


def test_pixels_under_a_mask_have_no_effect_after_a_non_linear_map():
    A = Mask(keep := masks.square(32, 32)) @ Nonlinear(torch.tanh)
    black, other = (
        irkit.restore(A(X).where(keep, v), A, method="dps:steps=3") for v in (0, torch.nan)
    )
    assert black.image.equal(other.image)


def test_method_that_is_no_dataclass_keeps_its_settings():
    class Weighted(irkit.DDNM):
        def __init__(self, weight):
            object.__setattr__(self, "weight", weight)

        def step(self, prior, problem):
            return super().step(lambda x_t, level: self.weight * prior(x_t, level), problem)

    one, other = (irkit.restore(X, Downsample(2), method=Weighted(w), noise=0) for w in (1, 0.9))
    assert not one.image.equal(other.image)


def test_prior_that_returns_another_shape_is_refused():
    class Grey(Prior):
        def denoise(self, x, sigma):
            return x[:, :1]

    with pytest.raises(ValueError, match="denoise turns shape"):
        irkit.restore(X, Downsample(2), prior=Grey(), noise=0)
