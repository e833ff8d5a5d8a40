"""A user's own network as a prior."""

import pytest
import torch
from torch import nn

import irkit
from irkit.operators import Downsample
from irkit.priors import DiffusionModel, GaussianMixture
from irkit.schedule import Schedule
from irkit.utils.space import Space

SCHEDULE = Schedule.linear(200, 5e-4, 0.1)


@pytest.mark.parametrize("extra", [0, 1])
@pytest.mark.parametrize("predicts", ["epsilon", "sample", "v_prediction"])
def test_any_kind_of_prediction_gives_the_same_restoration(predicts, extra, randn):
    L = 0.1 * randn(2, 8, 8)
    exact = GaussianMixture([1, 1], 0.3 * randn(2, 1, 2, 4), L @ L.mT)
    exact.schedule = SCHEDULE

    def network(x_t, t):
        a, b = (v.view(-1, 1, 1, 1) for v in SCHEDULE.scales(t))
        x0 = exact.denoise(x_t / a, b / a)
        eps = (x_t - a * x0) / b
        output = {"epsilon": eps, "sample": x0, "v_prediction": a * eps - b * x0}[predicts]
        return torch.cat([output, *[x_t] * extra], 1)

    own = DiffusionModel(network, predicts=predicts, schedule=SCHEDULE, channels=1, size=(2, 4))
    y, A = torch.tensor([[[0.3, 0.6]]], dtype=torch.float64), Downsample(2, "average")
    ours, expected = (irkit.restore(y, A, prior=p, method="ddnm", steps=7) for p in (own, exact))
    torch.testing.assert_close(ours.image, expected.image)
    assert (expected.image - A.pinv(y)).std() > 0.01


class Small(nn.Module):
    def __init__(self, outputs=3):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, outputs, 1), nn.BatchNorm2d(outputs), nn.Dropout())

    def forward(self, x, t):
        return x + 0.01 * self.layers(x)


def test_module_left_in_training_mode_is_run_for_evaluation_and_left_alone(photo):
    network = Small()
    before = {name: value.clone() for name, value in network.state_dict().items()}
    prior, y = DiffusionModel(network), photo[:, :4, :4]
    first, second = (irkit.restore(y, Downsample(2), prior=prior, steps=3).image for _ in range(2))
    assert first.equal(second)
    assert network.training
    assert all(weight.requires_grad for weight in network.parameters())
    torch.testing.assert_close(dict(network.state_dict()), before)


def test_fingerprint_follows_the_weights():
    network = Small()
    assert DiffusionModel(network).fingerprint() == DiffusionModel(network).fingerprint()
    assert DiffusionModel(network).fingerprint() != DiffusionModel(Small()).fingerprint()


def test_output_of_the_wrong_shape_is_refused(photo):
    with pytest.raises(ValueError, match=r"returns \(1, 1, 8, 8\)"):
        irkit.restore(photo[:, :4, :4], Downsample(2), prior=DiffusionModel(lambda x, t: x[:, :1]))


def test_compiled_prior_compiles_its_prepared_copy_once(monkeypatch, randn):
    class Doubling(torch.nn.Module):
        def forward(self, x, t):
            return 2 * x

    graphs, real = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda network: real(network, backend=backend))
    plain, x, sigma = DiffusionModel(Doubling()), randn(2, 3, 4, 4).float(), torch.tensor(0.5)
    space, compiled = Space((3, 4, 4)), plain.compiled()
    expected = plain.prepared(space).denoise(x, sigma)
    assert not graphs
    for _ in range(2):
        torch.testing.assert_close(compiled.prepared(space).denoise(x, sigma), expected)
    assert len(graphs) == 1


def test_batch_shrinks_until_it_fits_in_memory(randn):
    sizes = []

    def network(x, t):
        sizes.append(len(x))
        if len(x) > 2:
            raise torch.OutOfMemoryError
        return x

    prior, x = DiffusionModel(network, predicts="sample"), randn(8, 3, 4, 4)
    for _ in range(2):
        torch.testing.assert_close(prior.denoise(x, 0.75), 0.8 * x)
    assert sizes == [8, 4] + [2] * 8
