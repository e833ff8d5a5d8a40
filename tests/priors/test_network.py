import pytest
import scipy.ndimage
import torch

import irkit
from irkit.metrics import psnr
from irkit.priors.loading import BUNDLED
from irkit.priors.sharded import Sharded
from irkit.priors.weights import PRIOR
from irkit.priors.wrappers import Blended, Counted, OnGrey
from irkit.utils.space import Space


def test_bundled_file_is_at_most_10_megabytes():
    assert BUNDLED.stat().st_size <= 10**7


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("sigma", [0.05, 0.2, 0.8])
def test_bundled_prior_beats_the_best_gaussian_filter(sigma, channels, tiny, photo, randn):
    x0 = photo[None, :channels, :45, :59]  # No multiple of the network's stride.
    x = x0 + sigma / 2 * randn(*x0.shape).float()
    ours = ((tiny if channels == 3 else OnGrey(tiny)).denoise(2 * x - 1, sigma) + 1) / 2
    filtered = [scipy.ndimage.gaussian_filter(x, (0, 0, s, s)) for s in (0.3, 0.5, 0.8, 1.2, 2, 3)]
    assert psnr(ours, x0) > max(psnr(torch.from_numpy(f), x0) for f in filtered) + 0.3


def test_an_output_pixel_depends_on_its_neighbourhood_alone(tiny, randn):
    x = randn(1, 3, 16, 320).float()
    whole, part = tiny.denoise(x, 1.0), tiny.denoise(x[..., 64:256], 1.0)
    torch.testing.assert_close(whole[..., 144:176], part[..., 80:112])


def test_bfloat16_stays_inside_the_network_and_leaves_the_original_alone(tiny, photo):
    x = 2 * photo[None] - 1
    fast = tiny.prepared(Space((3, 48, 64)), "bfloat16").denoise(x, 0.2)
    assert fast.dtype == torch.float32
    assert 45 < psnr((fast + 1) / 2, (tiny.denoise(x, 0.2) + 1) / 2) < 100
    assert {p.dtype for p in tiny.network.parameters()} == {torch.float32}


def test_weights_of_another_architecture_are_refused(tmp_path):
    weights, settings = PRIOR.load(BUNDLED)
    del weights["tail.bias"]
    PRIOR.save(tmp_path / "prior.safetensors", weights, settings)
    with pytest.raises(ValueError, match=r"do not fit.*tail\.bias"):
        irkit.load_prior(tmp_path / "prior.safetensors")


def test_unknown_prior_is_refused():
    with pytest.raises(FileNotFoundError, match=r"'small'.*'tiny'"):
        irkit.load_prior("small")


@pytest.mark.parametrize("wrap", [Sharded, OnGrey, Counted, lambda prior: Blended(prior, (8, 8))])
def test_compiling_a_wrapper_compiles_its_prior(wrap, tiny):
    assert wrap(tiny).compiled().prior.run.compiles
    assert not tiny.run.compiles
