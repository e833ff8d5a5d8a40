import gc

import pytest
import torch

from irkit import DDNM
from irkit.fast import Fast
from irkit.guidance import DiffPIR
from irkit.operators import BlockCS, Blur, Downsample, Grayscale, Mask, kernels, masks
from irkit.problem import Problem
from irkit.schedule import Schedule

OPERATORS = [
    Downsample(4),
    Blur(kernels.motion(5), "circular"),
    Blur(kernels.motion(5)),
    Grayscale() @ Mask(masks.stripe(16, 16)),
    BlockCS(0.25),
]


def chain_for(prior, A=OPERATORS[0], sigma_y=0.0, method=None):
    problem = Problem.of(A(torch.zeros(1, 3, 16, 16)), A, sigma_y)
    return (method or DDNM(steps=4)).chain(prior, problem)


@pytest.mark.parametrize("sigma_y", [0.0, 0.1])
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_rows_of_a_batch_may_be_at_different_levels(A, sigma_y, tiny, randn):
    chain = chain_for(tiny, A, sigma_y)
    levels, rows = chain.levels.to("cpu", torch.float32), torch.tensor([3, 1, 2])
    x_t, z = randn(2, 3, 3, 16, 16).float()
    together = chain.step(x_t, levels[rows], z)
    assert not torch.allclose(together, chain.step(x_t, levels[rows.roll(1)], z), atol=0.01)
    for i, k in enumerate(rows.tolist()):
        alone = chain.step(x_t[i : i + 1], levels[k], z[i : i + 1])
        torch.testing.assert_close(together[i : i + 1], alone, rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    "method",
    [DDNM(steps=3), DDNM(steps=3, rule="scalar"), DiffPIR(3)],
    ids=str,
)
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_step_never_reads_a_value_on_the_host(A, method):
    """Tensors on the meta device have no values, so any synchronisation would raise."""
    space = A.space_behind(A(torch.zeros(1, 3, 16, 16)).to("meta"))
    x = space.ones()[None]
    problem = Problem(A.matrix(space)(x), A.matrix(space), torch.tensor(0.1), space)
    rule = method.step(None, problem).rule
    level = method.levels(Schedule.linear()).to(space.device, space.dtype)[1]
    assert (rule.guide(x, level) + rule.renoise(x, x, level)).is_meta


@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_fast_step_never_reads_a_value_on_the_host(A, tiny):
    chain = chain_for(tiny, A, 0.1, Fast())
    state, level, z = chain.first_state(), chain.levels[1], chain.noise(1)
    with torch.profiler.profile() as profile:
        chain.step(state, level, z)
    assert not {event.name for event in profile.events()} & {"aten::item", "aten::nonzero"}


def test_network_never_reads_a_value_on_the_host(tiny):
    chain = chain_for(tiny)
    with torch.profiler.profile() as profile:
        chain.run()
    names = {event.name for event in profile.events()}
    assert "aten::conv2d" in names
    assert not names & {"aten::item", "aten::nonzero"}


def test_memory_does_not_grow_with_the_steps(tiny):
    def images_alive_at_the_last_step(steps):
        counts = []

        class Counting(type(tiny)):
            def __call__(self, x_t, level):
                if level.t == 0:
                    gc.collect()
                    tensors = [o for o in gc.get_objects() if type(o) is torch.Tensor]
                    counts.append(sum(t.shape[-2:] == (16, 16) for t in tensors))
                return super().__call__(x_t, level)

        chain_for(Counting(tiny.network), sigma_y=0.1, method=DDNM(steps=steps)).run()
        return counts

    assert images_alive_at_the_last_step(10) == images_alive_at_the_last_step(100) != [0]


def test_run_builds_no_autograd_graph(tiny):
    x_T = torch.zeros(1, 3, 16, 16, requires_grad=True)
    assert not chain_for(tiny).run(x_T).requires_grad
    assert list(chain_for(tiny).states(x_T))[-1].requires_grad
