from dataclasses import replace

import pytest
import torch

from irkit import DDNM, Parallel
from irkit.carry import SMALLEST_GAIN, GaussianSweep, Scan, carry_for, scan
from irkit.metrics import agreement
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Mask, kernels, masks
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.utils.seeding import Noise
from irkit.utils.space import Space

SPACE, T = Space((3, 8, 8), torch.float64), 12
CIRCULAR = Blur(kernels.uniform(3), "circular", 0.2)
OPERATORS = [
    Downsample(2),
    Mask(masks.square(8, 8, 0.5)),
    Blur(kernels.uniform(3), "zero", 0.3),
    BlockCS(0.25),
    Grayscale(),
    CIRCULAR,
]


def gaussian_chain(A, randn, eta=0.85, sigma_y=0.0):
    problem = Problem.of(A(randn(1, *SPACE.shape)), A, sigma_y)
    return DDNM(eta, T).chain(GaussianModel(SPACE), problem)


def newton(chain, stepped, old, steps):
    """The new states, with each step's Jacobian as a dense matrix from autograd."""
    new = stepped.clone()
    for row, k in enumerate(steps[1:]):
        J = torch.autograd.functional.jacobian(
            lambda x, k=k: chain.step(x, chain.levels[k], chain.noise(k)), old[row], vectorize=True
        )
        new[row + 1] += torch.tensordot(J, new[row] - old[row], 4)
    return new


@pytest.mark.parametrize("length", [1, 32, 33, 1000])
def test_scan_is_the_loop_even_where_the_product_of_the_gains_underflows(length, randn):
    gains = torch.tensor([SMALLEST_GAIN, 1e-3, 0.5, 1]) * (1 + 0.1 * randn(length, 4).abs())
    terms = torch.view_as_complex(randn(length, 4, 2))
    d, expected = 0, []
    for gain, term in zip(gains, terms, strict=True):
        expected.append(d := gain * d + term)
    torch.testing.assert_close(scan(gains, terms), torch.stack(expected))


@pytest.mark.parametrize("sigma_y", [0.0, 0.1])
def test_sweep_is_newtons_method_and_keeps_one_window(sigma_y, randn):
    chain = gaussian_chain(Downsample(2), randn, sigma_y=sigma_y)
    carry = GaussianSweep(chain)
    for steps in (range(5), range(2, 7), range(9, T)):
        stepped, old = randn(2, len(steps), 1, *SPACE.shape)
        torch.testing.assert_close(carry(stepped, old, steps), newton(chain, stepped, old, steps))
        assert len(carry.jacobians) < len(steps)


@pytest.mark.parametrize("eta", [0, 0.85])
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_scan_is_close_to_newtons_method(A, eta, randn):
    """It is exact where the operator and the model share their basis."""
    chain = gaussian_chain(A, randn, eta)
    carry = carry_for(chain, "gaussian", T)
    assert type(carry) is Scan
    for steps in (range(8), range(3, T), range(7, T)):
        stepped, old = randn(2, len(steps), 1, *SPACE.shape)
        expected = newton(chain, stepped, old, steps)
        error = (carry(stepped, old, steps) - expected).norm() / (expected - stepped).norm()
        assert error < (1e-6 if A is CIRCULAR or isinstance(A, Grayscale) else 0.15)


def test_scan_keeps_the_fixed_point_and_no_state_depends_on_a_later_one(randn):
    carry = carry_for(gaussian_chain(BlockCS(0.25), randn), "gaussian", T)
    old = randn(T, 1, *SPACE.shape)
    stepped = old.clone()
    stepped[5] += randn(1, *SPACE.shape)
    stepped[6:] = torch.nan
    torch.testing.assert_close(carry(stepped, old, range(T))[:6], stepped[:6], rtol=0, atol=1e-12)


@pytest.mark.parametrize("window", [None, 8])
def test_scan_solves_a_batch_with_time_travel_and_a_mask_for_each_image(window, tiny, photo):
    x = torch.stack(photo[:, :16].split(16, -1)[:2])
    A = Mask(torch.stack([masks.random(16, 16, seed=s) for s in (0, 1)])[:, None])
    problem = Problem.of(A(x), A).from_unit_range()
    chain = DDNM(steps=20, travel=3, repeats=2).chain(tiny, problem, [3, 4])
    assert type(carry_for(chain, "gaussian", window or 100)) is Scan
    assert agreement(Parallel(window).solve(chain).x_0, chain.run()).min() > 50


@pytest.mark.parametrize("window", [3, 8, T])
def test_each_steps_noise_is_drawn_once(window, randn):
    class Counted(Noise):
        def __call__(self, index):
            drawn.append(index)
            return super().__call__(index)

    drawn = []
    Parallel(window).solve(replace(gaussian_chain(Downsample(2), randn), noise=Counted([0], SPACE)))
    assert drawn == list(range(-1, T))
