import numpy as np
import pytest
import torch
from scipy import ndimage

import irkit
from irkit.inputs.bands import band_spectrum
from irkit.inputs.noise_network import ESTIMATOR, Estimator, bundled_estimator
from irkit.training import estimator
from irkit.training.simulation import Example, simulate

PHOTOS = [(irkit.sample_photo(name) * 255).byte() for name in ("cat", "coffee", "rocket")]


def test_spectrum_of_filtered_colourless_noise_is_the_filters(randn):
    n = ndimage.gaussian_filter(randn(1, 64, 1, 64, 64), (0, 0, 0, 0.8, 0.8), mode="wrap")
    luminance, colour = band_spectrum(torch.from_numpy(n).expand(-1, -1, 3, -1, -1))[0]
    frequency = torch.tensor([1 / 32, 1 / 16, 1 / 8]).double()
    expected = 3**0.5 * (-2 * (torch.pi * 0.8 * frequency) ** 2).exp()
    torch.testing.assert_close(luminance[:3], expected, rtol=0.15, atol=0)
    assert luminance[-1] < 0.2 * luminance[0]
    assert colour.max() < 1e-12


def test_examples_repeat_and_cover_the_kinds_of_damage():
    examples = [simulate(PHOTOS, 1, 32, np.random.default_rng(seed)) for seed in range(100)]
    assert examples[7].patches.equal(simulate(PHOTOS, 1, 32, np.random.default_rng(7)).patches)
    assert all(example.patches.isfinite().all() for example in examples)
    assert sum(bool(example.noise.abs().max() < 0.003) for example in examples) > 5
    assert sum(bool(example.noise.std() > 0.05) for example in examples) > 5
    assert sum(bool(example.blur > 1) for example in examples) > 5
    assert sum(bool(example.aliasing > 0.2) for example in examples) > 1


def test_training_moves_toward_the_bundled_estimator(tmp_path, monkeypatch):
    for i, photo in enumerate(PHOTOS):
        irkit.save_image(photo / 255, tmp_path / "photos" / f"{i}.png")
    monkeypatch.setattr(estimator, "LAYOUTS", ((8, 1, 32),))
    estimator.train_estimator(tmp_path / "photos", tmp_path / "weights", steps=60)
    untrained, trained = Estimator(), Estimator()
    trained.load_state_dict(ESTIMATOR.load(tmp_path / "weights")[0])
    monkeypatch.setattr(estimator, "LAYOUTS", ((64, 1, 32),))
    batch = Example(*(part.float() for part in estimator.Examples(PHOTOS)[1000]))
    networks = untrained, trained, bundled_estimator()
    errors = [estimator.losses(network(batch.patches), batch)[0] for network in networks]
    assert errors[0] > 1.3 * errors[1] > 1.3 * errors[2]
    with pytest.raises(ValueError, match="exists"):
        estimator.train_estimator(tmp_path / "photos", tmp_path / "weights")
