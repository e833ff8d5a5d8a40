"""A replayed network gives what the plain one does."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

import irkit
from irkit.metrics import psnr
from irkit.operators import Downsample
from irkit.priors import DiffusionModel, adm, graphs
from irkit.priors.network import NetworkPrior
from irkit.utils.space import Space

pytestmark = pytest.mark.gpu
SPACE = Space((3, 32, 32), device=torch.device("cuda"))


def questions(*widths):
    generator = torch.Generator("cuda").manual_seed(0)
    draw = {"generator": generator, "device": "cuda"}
    return [
        (torch.randn(2, 3, 32, width, **draw), torch.rand(2, 1, 1, 1, **draw) + 0.1)
        for width in widths
        for _ in range(graphs.WARM_UP + 3)
    ]


def records_after_agreeing(ready, asked, atol=1e-5):
    """All the answers are held until the end, as a later replay must not overwrite them."""
    plain, answers, state = copy.copy(ready), [], torch.cuda.get_rng_state()
    plain.run = copy.copy(ready.run)
    plain.run.graphs = None
    for i, question in enumerate(asked):
        with torch.inference_mode(i % 2 == 0):
            answers.append(ready.denoise(*question))
    assert torch.equal(torch.cuda.get_rng_state(), state)
    for question, answer in zip(asked, answers, strict=True):
        torch.testing.assert_close(answer, plain.denoise(*question), atol=atol, rtol=0)
    return sum(graph.record is not None for graph in ready.run.graphs.known.values())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_bundled_prior_over_more_shapes_than_are_kept(precision, tiny):
    ready = NetworkPrior(tiny.network).prepared(SPACE, precision)
    asked = questions(*range(30, 31 + graphs.SHAPES), 30)
    assert records_after_agreeing(ready, asked) == graphs.SHAPES
    assert records_after_agreeing(copy.deepcopy(ready), questions(30)) == 1
    x, sigma = asked[-1]
    assert torch.autograd.grad(ready.denoise(x.requires_grad_(), sigma).sum(), x)[0].any()


def test_graph_that_holds_too_much_memory_is_dropped(tiny, monkeypatch):
    monkeypatch.setattr(graphs, "FRACTION", 1e-6)
    ready = NetworkPrior(tiny.network).prepared(SPACE)
    assert records_after_agreeing(ready, questions(32)) == 0


def test_diffusers_model(tmp_path):
    torch.manual_seed(0)
    unet = UNet2DModel(32, block_out_channels=(32, 32, 32, 32))
    DDPMPipeline(unet, DDPMScheduler()).save_pretrained(tmp_path)
    assert records_after_agreeing(irkit.load_prior(tmp_path).prepared(SPACE), questions(32)) == 1


def test_adm():
    torch.manual_seed(0)
    with SPACE.device:
        network = adm.architecture().requires_grad_(False)
    for weight in network.parameters():
        weight.add_(0.003 * torch.randn_like(weight))  # Its last layers start at 0.
    ready = DiffusionModel(network, copy=False, graphs=True).prepared(SPACE, "float32")
    assert records_after_agreeing(ready, questions(32), atol=1e-3) == 1


def test_threads_may_share_a_prior(tiny, photo):
    A, prior = Downsample(4), NetworkPrior(tiny.network)

    def restore(seed):
        return irkit.restore(A(photo), A, prior=prior, seed=seed, noise=0, progress=False).image

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(restore, range(8)))
    for seed, image in enumerate(together):
        assert psnr(image, restore(seed)) > 45


@pytest.mark.parametrize("method", ["ddnm", "pigdm"])
def test_compiled_prior_restores_as_the_plain_one(method, tiny, photo):
    A, settings = Downsample(4), {"method": method, "steps": 10, "noise": 0, "progress": False}
    images = (
        irkit.restore(A(photo), A, prior=p, **settings).image for p in (tiny, tiny.compiled())
    )
    assert psnr(*images) > 40
