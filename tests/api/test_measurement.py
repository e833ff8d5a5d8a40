from pathlib import Path

import pytest
import torch

import irkit
from irkit import Measurement
from irkit.operators import (
    BlockCS,
    Blur,
    Downsample,
    Function,
    Grayscale,
    Identity,
    Mask,
    WalshHadamard,
    kernels,
    masks,
)

STORED = Path(__file__).parents[1] / "stored"
OPERATORS = {
    "block-cs": BlockCS(0.25, seed=7),
    "hadamard": WalshHadamard(0.5, seed=7),
    "composition": Downsample(2)
    @ Grayscale()
    @ Mask(masks.stripe(9, 35))
    @ Blur(kernels.motion(5), "circular", 0.01)
    @ Identity(),
}
RAMP = (torch.arange(3 * 9 * 35) % 17 / 16).view(3, 9, 35)


def test_noise_has_the_deviation_asked_for_and_is_not_clipped():
    y = irkit.degrade(torch.full((3, 128, 128), 0.5), Identity(), noise=0.05)
    assert y.std() == pytest.approx(0.05, abs=0.002)
    assert irkit.degrade(torch.zeros(3, 8, 8), Identity(), noise=0.05).min() < 0


def test_holes_stay_zero_under_noise():
    keep = masks.square(16, 16)
    assert not irkit.degrade(torch.ones(3, 16, 16), Mask(keep), noise=0.1)[:, ~keep].any()


@pytest.mark.parametrize("name", OPERATORS)
def test_round_trip_keeps_everything(name, tmp_path):
    A = OPERATORS[name]
    y = irkit.degrade(RAMP, A, noise=0.3)
    Measurement(y, A, 0.3, RAMP.shape).save(tmp_path / "y.safetensors")
    stored = Measurement.load(tmp_path / "y.safetensors")
    assert stored.y.equal(y)
    assert (stored.noise, stored.shape) == (0.3, RAMP.shape)
    assert stored.A(RAMP).equal(A(RAMP))


@pytest.mark.parametrize("name", OPERATORS)
def test_version_1_files_still_rebuild_their_operator(name):
    """These files are never written again: they stand for what users have stored."""
    stored = Measurement.load(STORED / f"measurement-1-{name}.safetensors")
    torch.testing.assert_close(stored.A(RAMP), stored.y)


def test_function_cannot_be_stored(tmp_path):
    with pytest.raises(ValueError, match="is code"):
        Measurement(RAMP, Function(torch.neg)).save(tmp_path / "y.safetensors")
    assert not list(tmp_path.iterdir())
