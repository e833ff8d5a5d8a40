import pytest
import torch

import irkit
from irkit import DDNM
from irkit.inversion import gradients, losses
from irkit.operators import Downsample, Grayscale
from irkit.problem import Problem
from irkit.spectral import GaussianModel
from irkit.unrolled import Unrolled
from irkit.utils.seeding import START
from irkit.utils.space import Space

SPACE = Space((3, 16, 16), torch.float64)


@pytest.fixture
def chain_for(tiny, randn):
    def make(steps, eta=0.0, sigma_y=0.0):
        problem = Problem.of(0.3 * randn(2, 3, 4, 4), Downsample(4), sigma_y)
        return DDNM(eta, steps).chain(tiny.prepared(SPACE), problem, [0, 1])

    return make


@pytest.mark.parametrize(("eta", "sigma_y"), [(0, 0), (0.5, 0.1)])
def test_implicit_gradient_is_backpropagation_through_the_chain(eta, sigma_y, chain_for, randn):
    chain, v = chain_for(6, eta, sigma_y), randn(2, *SPACE.shape)
    states = list(chain.states(chain.noise(START).requires_grad_()))
    (truth,) = torch.autograd.grad(states[-1], states[0], v)
    assert (gradients.implicit(chain, states, v) - truth).norm() < 1e-9 * truth.norm()


def test_implicit_gradient_solves_the_equilibriums_adjoint_equation(mixture, randn):
    A = Downsample(2, "average")
    chain = DDNM(0, 4).chain(mixture, Problem.of(A(mixture.sample(1)), A, shape=mixture.shape))
    states, v = list(chain.states()), randn(1, *mixture.shape)
    J, B = torch.autograd.functional.jacobian(
        lambda X, x_T: Unrolled(chain, x_T)(X), (torch.stack(states[1:]), states[0])
    )
    adjoint = torch.linalg.solve(
        torch.eye(24) - J.view(24, 24).T, torch.cat([torch.zeros(18), v.flatten()])
    )
    torch.testing.assert_close(
        gradients.implicit(chain, states, v).flatten(), B.view(24, 6).T @ adjoint
    )


def test_implicit_gradient_holds_as_many_activations_for_any_length(chain_for, randn):
    def peak(steps):
        chain, held = chain_for(steps), [0, 0]

        class Saved:
            def __init__(self, tensor):
                self.tensor = tensor.detach()
                held[0] += tensor.numel()
                held[1] = max(held)

            def __del__(self):
                held[0] -= self.tensor.numel()

        states = list(chain.states())
        with torch.autograd.graph.saved_tensors_hooks(Saved, lambda saved: saved.tensor):
            gradients.implicit(chain, states, randn(2, *SPACE.shape))
        return held[1]

    assert peak(2) == peak(8) > 0


def test_phantom_gradient_is_that_of_one_damped_round(chain_for, randn):
    chain, v = chain_for(4), randn(2, *SPACE.shape)
    states = list(chain.states())
    X, x_T = torch.stack(states[1:]), states[0].clone().requires_grad_()
    eps = chain.ask(torch.stack(states[:-1]))[0].flatten(0, 1)
    chain.step = type(chain.step)(lambda *_: eps, chain.step.rule)  # The network is held fixed.
    (truth,) = torch.autograd.grad((0.9 * X + 0.1 * Unrolled(chain, x_T)(X))[-1], x_T, v)
    torch.testing.assert_close(gradients.phantom(chain, states, v), truth)


def test_preconditioners_filter_is_the_gaussian_chains_jacobian(randn):
    model = GaussianModel(SPACE)
    chain, x_T = (
        irkit.DDIM(steps=7).chain(model, SPACE.shape, dtype=torch.float64),
        randn(1, *SPACE.shape),
    )
    torch.testing.assert_close(model.filter(x_T, gradients.Preconditioner(chain).G), chain.run(x_T))


def test_every_optimiser_nears_the_guide_and_the_default_most(tiny, photo):
    A = Downsample(4)
    y = A(photo[:, :32, :32])
    guide = irkit.restore(y, A, method=DDNM(0, 10), seed=1, progress=False).image
    found = {}
    for name in ("preconditioned", "implicit", "phantom"):
        result = irkit.invert(y, A, guide, optimiser=name, iterations=15, progress=False)
        found[name] = float(losses.l2(2 * result.image[None], 2 * guide[None]))
        assert found[name] == pytest.approx(min(result.losses), rel=1e-2)
        assert found[name] < result.losses[0] / 2
        assert result.network_calls == (290 if name == "implicit" else 150)
        assert (A(result.image) - y).abs().max() < 1e-5
        chain = DDNM(0, 10).chain(tiny, Problem.of(y[None], A).from_unit_range())
        torch.testing.assert_close(
            (chain.run(result.x_T)[0] + 1) / 2, result.image, rtol=0, atol=1e-3
        )
    assert min(found, key=found.get) == "preconditioned"


@pytest.mark.parametrize("tint", [(1.0, 0.7, 0.4), (0.4, 0.7, 1.0)])
def test_colorization_takes_the_references_colours_and_keeps_the_grey(tint, photo):
    y = Grayscale()(photo[:, :32, :32])
    reference = Grayscale()(irkit.sample_photo("cat")) * torch.tensor(tint).view(3, 1, 1) / 0.7
    result = irkit.invert(y, Grayscale(), reference.clamp(0, 1), loss="swd", progress=False)
    red_over_blue = (result.image[0] - result.image[2]).mean()
    assert red_over_blue / (tint[0] - tint[2]) > 0.3
    assert (Grayscale()(result.image) - y).abs().max() < 1e-5


def test_swd_sees_colour_but_hardly_position(photo):
    x = 2 * photo[None] - 1
    assert losses.swd(x, x) == 0
    assert losses.swd(x.flip(-1), x) < losses.swd(x.flip(1), x) / 5


@pytest.mark.download
def test_lpips_inversion_reaches_a_reachable_guide_and_moves_toward_any(photo):
    y, A = Grayscale()(photo[:, :32, :32]), Grayscale()
    guide = irkit.restore(y, A, method=irkit.DDNM(0, 10), seed=1, precision="float32").image
    losses = irkit.invert(y, A, guide, loss="lpips").losses
    assert min(losses) < 0.03 * losses[0]
    losses = irkit.invert(y, A, irkit.sample_photo("coffee"), loss="lpips").losses
    assert min(losses) < 0.97 * losses[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"guide": torch.rand(3, 4, 4)}, r"guide has shape \(3, 4, 4\)"),
        ({"guide": torch.full((3, 8, 8), 200.0)}, "by 255"),
        ({"loss": "l1"}, "'l1'.*'swd'"),
        ({"loss": lambda x, g: (x - g).sum()}, "one value for each"),
        ({"optimiser": "sgd"}, "'phantom'"),
        ({"iterations": 0}, "iterations is 0"),
        ({"rate": -1}, "rate is -1"),
    ],
)
def test_bad_input_is_refused(change, message, photo):
    with pytest.raises(ValueError, match=message):
        irkit.invert(photo[:, :4, :4], Downsample(2), **{"guide": photo[:, :8, :8]} | change)
