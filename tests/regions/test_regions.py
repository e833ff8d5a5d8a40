"""Images of any size: tiles of the prior, tiles of the problem, and boxes around holes."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import irkit
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Grayscale, Identity, Mask, kernels, masks
from irkit.priors import DiffusionModel
from irkit.priors.unet import UNet
from irkit.regions.holes import boxes_around, surroundings
from irkit.schedule import Schedule
from irkit.utils.space import Space
from irkit.utils.tiles import cover, feather, least_side


def ramp(height, width):
    return torch.linspace(0.2, 0.8, width).expand(3, height, width) * torch.tensor(
        [[[1.0]], [[0.9]], [[0.8]]]
    )


@pytest.mark.parametrize("seed", range(30))
def test_tiles_cover_everything_with_positive_weight(seed):
    rng = np.random.default_rng(seed)
    size, step = tuple(int(n) for n in rng.integers(1, 900, 2)), int(rng.choice([1, 8, 24]))
    tile = tuple(least_side(length, 240, 80, step) for length in size)
    total = torch.zeros(size)
    for box in cover(size, tile, 80, step):
        assert box.top % step == box.left % step == 0
        assert max(box.size) < 240 + step
        box.of(total).add_(feather(box, size, 32, dead=24))
    assert total.min() > 0.9


def test_tiles_of_the_bundled_prior_are_exact(tiny, randn, monkeypatch):
    x, prior = randn(1, 3, 43, 301), tiny.prepared(Space((3, 43, 301), torch.float64))
    whole = prior.denoise(x, 0.8)
    monkeypatch.setitem(irkit.priors.network.SIDE, "cpu", 64)
    torch.testing.assert_close(prior.denoise(x, 0.8), whole, rtol=0, atol=1e-12)


class TestFixedSizePrior:
    @pytest.fixture
    def prior(self, tiny):
        def network(x_t, t):
            assert x_t.shape[1:] == (3, 32, 32)
            a, b = (v.float().view(-1, 1, 1, 1) for v in Schedule.linear().scales(t))
            return tiny.denoise(x_t / a, b / a)

        return DiffusionModel(network, predicts="sample", size=32)

    @pytest.mark.parametrize("size", [(32, 128), (12, 20), (36, 52)])
    def test_any_size_fits_its_measurement(self, size, prior, photo, check_restored):
        x, A = photo.repeat(1, 1, 2)[:, : size[0], : size[1]], Downsample(4)
        result = irkit.restore(A(x), A, noise=0, prior=prior)
        assert result.converged
        assert psnr(result.image, x) > psnr(irkit.restore(A(x), A, noise=0).image, x) - 1
        check_restored(result.image, x, A, lead=-2)

    def test_no_seam_shows(self, prior):
        x, A = ramp(32, 160), Downsample(4)
        image = irkit.restore(A(x), A, noise=0, prior=prior, method="ddnm", steps=20).image
        jumps = (image - x).diff().abs().mean((0, 1))
        edges = [box.left - 1 for box in cover((32, 160), (32, 32), 8)[1:]]
        assert jumps[edges].mean() < 1.3 * jumps.mean()


@pytest.mark.parametrize(
    "A",
    [Downsample(4), Downsample(3, "average"), Grayscale(), Downsample(2) @ Grayscale()],
    ids=str,
)
def test_tiled_photo_fits_its_measurement_as_a_whole(A, check_restored):
    x = irkit.sample_photo("coffee").repeat(1, 1, 2)[:, 90:127, :443]
    result = irkit.restore(A(x), A, noise=0, shape=x.shape, tile=128, steps=3)
    assert result.image.shape == x.shape
    assert result.converged
    assert (A(result.image) - A(x)).abs().max() <= 1e-5
    check_restored(result.image, x, A, lead=-2)


@pytest.mark.parametrize(
    "A",
    [Downsample(4), Blur(kernels.gaussian(1.5)), Identity(), Mask(masks.text(32, 512))],
    ids=str,
)
def test_tiles_leave_no_seam_and_cost_no_quality(A):
    for x in ramp(32, 512), irkit.sample_photo("coffee").repeat(1, 1, 2)[:, 90:122]:
        y = irkit.degrade(x, A, noise=0.02)
        tiled, whole = (irkit.restore(y, A, noise=0.02, tile=tile).image for tile in (128, 768))
        assert not tiled.equal(whole)
        # At 50 dB, the error is already below one step of 8 bits.
        assert psnr(tiled, x) > psnr(whole, x).clamp(22.5, 50) - 0.5
        worst = [(image - x).diff().abs().mean((0, 1)).max() for image in (tiled, whole)]
        assert worst[0] < 1.5 * worst[1]


def test_batch_of_large_photos_is_its_photos_alone():
    y, A = torch.stack([ramp(8, 100), 1 - ramp(8, 100)]), Downsample(4)
    together = irkit.restore(y, A, seed=[1, 2], tile=128, steps=2)
    assert [str(found) for found in together.noise_model] == ["clean", "clean"]
    assert together.image[1].equal(irkit.restore(y[1], A, seed=2, tile=128, steps=2).image)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_hold_every_hole_once(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(20, 900)), int(rng.integers(20, 900))
    hole = ~masks.scratches(*size, missing=rng.uniform(0, 0.1) ** 2, seed=seed)
    count = torch.zeros(size)
    for box in boxes_around(hole, 256):
        box.of(count).add_(1)
        assert max(surroundings(box, size).size) <= 256
    assert count.max() <= 1
    assert (count[hole] == 1).all()


def test_scratch_costs_by_its_length_and_not_by_the_photo(monkeypatch):
    pixels = []
    monkeypatch.setattr(UNet, "forward", lambda _, x, sigma: pixels.append(x[0, 0].numel()) or x)

    def cost(side, length):
        keep = torch.ones(side, side, dtype=torch.bool)
        keep[range(length), range(length)] = False
        pixels.clear()
        irkit.restore(ramp(side, side), Mask(keep), steps=1)
        return sum(pixels)

    assert cost(600, 50) == cost(2000, 50) <= 128**2
    assert cost(2000, 2000) < 0.3 * 2000**2


def test_large_photo_keeps_its_known_pixels_and_ignores_what_is_under_holes(check_restored):
    x = F.interpolate(irkit.sample_photo("cat")[None], (100, 700), mode="bilinear")[0]
    keep = torch.ones(100, 700, dtype=torch.bool)
    keep[40:44, 10:400], keep[-9:, -9:] = False, False
    first, second = (irkit.restore(x.where(keep, v), Mask(keep), tile=192) for v in (0, torch.nan))
    assert first.image.equal(second.image)
    assert first.image[:, keep].equal(x[:, keep])
    check_restored(first.image, x, Mask(keep), lead=5)
    whole = irkit.restore(x[..., :450], Mask(keep[:, :450])).image
    assert psnr(first.image[..., :450], x[..., :450]) > psnr(whole, x[..., :450]) - 1


def test_hole_larger_than_a_tile_is_filled_from_its_rim():
    keep = torch.zeros(40, 520, dtype=torch.bool)
    keep[:, -40:] = True
    x = torch.tensor([0.7, 0.5, 0.3]).view(3, 1, 1).expand(3, 40, 520)
    image = irkit.restore(x * keep, Mask(keep), tile=192, steps=5).image
    assert (image - x).abs().mean() < 0.15
    assert (image[0] - image[2])[:, 300:480].mean() > 0.2  # Grey would be nearly as close.


def test_bad_values_in_a_far_tile_are_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(UNet, "forward", lambda *_: pytest.fail("It ran."))
    y = ramp(8, 400).clone()
    y[0, 0, -1] = torch.nan
    for A in Downsample(2), Mask(masks.stripe(8, 400).roll(4, 1)):
        with pytest.raises(ValueError, match="NaN"):
            irkit.restore(y, A, tile=128)


def test_pieces_show_their_progress(capsys):
    irkit.restore(ramp(40, 200), Downsample(2), steps=1, tile=128)
    assert "Restoring in pieces" in capsys.readouterr().err
