import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import irkit
from irkit.metrics import psnr
from irkit.priors.unet import UNet
from irkit.priors.weights import PRIOR
from irkit.training import run
from irkit.training.batches import Batches
from irkit.training.objective import draw_sigmas
from irkit.training.photos import split_photos
from irkit.training.settings import Settings
from irkit.training.trainer import Trainer

SMALL = Settings(steps=8, batch=4, crop=16, widths=(8, 16), depths=(1, 1), holdout=4)
STORED = Path(__file__).parent.parent / "stored"


@pytest.fixture
def folder(tmp_path):
    for i, strip in enumerate(irkit.sample_photo("coffee").split(32, 1)):
        irkit.save_image(strip, tmp_path / "photos" / f"{i}.png")
    return tmp_path / "photos"


@pytest.fixture
def interrupted(folder, tmp_path, monkeypatch):
    """The output of a run that was stopped after five steps."""
    step = Trainer.step

    def stopping(self, photos):
        if self.done == 5:
            raise KeyboardInterrupt
        return step(self, photos)

    with monkeypatch.context() as patch:
        patch.setattr(run, "SAVE_EVERY", 0)
        patch.setattr(Trainer, "step", stopping)
        with pytest.raises(KeyboardInterrupt):
            run.train(folder, tmp_path / "broken.safetensors", SMALL, device="cpu", progress=False)
    return tmp_path / "broken.safetensors"


def test_second_run_with_the_same_output_is_refused(folder, tmp_path, monkeypatch):
    step, output = Trainer.step, tmp_path / "prior"

    def beside_another_run(self, photos):
        with pytest.raises(ValueError, match="Another run"):
            run.train(folder, output, replace(SMALL, seed=1), progress=False)
        return step(self, photos)

    monkeypatch.setattr(Trainer, "step", beside_another_run)
    run.train(folder, output, SMALL, progress=False)
    assert PRIOR.load(output)[1]["training"]["seed"] == 0


def test_resumed_run_does_not_replace_another_prior(interrupted, folder):
    shutil.copy(STORED / "prior-1.safetensors", interrupted)
    with pytest.raises(ValueError, match="another run's prior"):
        run.train(folder, interrupted, SMALL, progress=False)
    assert interrupted.read_bytes() == (STORED / "prior-1.safetensors").read_bytes()


def test_training_learns_to_denoise_another_photo(folder, tmp_path, photo, randn):
    state = torch.get_rng_state()
    run.train(folder, tmp_path / "prior", replace(SMALL, steps=200), progress=False)
    assert torch.get_rng_state().equal(state)
    x, sigma = 2 * photo[None] - 1 + 0.3 * randn(1, *photo.shape).float(), torch.tensor(0.3)
    trained, untrained = irkit.load_prior(tmp_path / "prior").denoise, UNet((8, 16), (1, 1))
    scores = [psnr((denoise(x, sigma)[0] + 1) / 2, photo) for denoise in (trained, untrained)]
    assert scores[0] > scores[1] + 2


def test_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    interrupted, folder, tmp_path, capsys
):
    assert PRIOR.load(interrupted)[1]["training"]["steps_done"] == 5
    run.train(folder, interrupted, SMALL, device="cpu")
    assert "5/8" in capsys.readouterr().err
    run.train(folder, tmp_path / "whole.safetensors", SMALL, device="cpu", progress=False)
    assert interrupted.read_bytes() == (tmp_path / "whole.safetensors").read_bytes()
    assert not list(tmp_path.glob("*.resume"))


def test_resuming_another_run_is_refused(interrupted, folder):
    with pytest.raises(ValueError, match="batch was 4, now 2"):
        run.train(folder, interrupted, replace(SMALL, batch=2))
    (folder / "7.png").unlink()
    with pytest.raises(ValueError, match="photos was"):
        run.train(folder, interrupted, SMALL)


def test_finished_prior_is_never_overwritten(folder, tmp_path):
    (tmp_path / "prior").write_text("days of work")
    with pytest.raises(ValueError, match="exists"):
        run.train(folder, tmp_path / "prior", SMALL)
    assert (tmp_path / "prior").read_text() == "days of work"


def test_held_out_photos_are_not_trained_on(folder):
    trained, held = ([path.stem for path in paths] for paths in split_photos(folder, 4))
    assert (trained, held) == (list("123567"), list("04"))


def test_small_photo_is_refused_by_name(folder, tmp_path):
    with pytest.raises(ValueError, match=r"1\.png is 32×256.*--crop"):
        run.train(folder, tmp_path / "prior", replace(SMALL, crop=64))


def test_noise_levels_cover_the_whole_schedule():
    sigma = draw_sigmas(10_000, np.random.default_rng(0))
    assert sigma.min() < 0.011
    assert sigma.max() > 157
    assert 0.05 < (sigma > 5).float().mean() < 0.1


def test_released_prior_opens_and_gives_the_same_answer():
    """The files in tests/stored are never written again: they stand for what users have stored."""
    x = 2 * irkit.sample_photo("cat")[None, :, :16, :16] - 1
    answer = irkit.load_prior(STORED / "prior-1.safetensors").denoise(x, torch.tensor(0.3))
    assert answer[0, :, 3, 5].tolist() == pytest.approx([0.088745, -0.283373, -0.378272], abs=1e-5)


def test_released_checkpoint_resumes_under_its_own_command(folder, tmp_path, capsys):
    """It is the run that wrote prior-1, stopped after five of its eight steps."""
    shutil.copy(STORED / "training-checkpoint-1.safetensors", tmp_path / "prior.resume")
    run.train(folder, tmp_path / "prior", replace(SMALL, widths=(4, 8)), device="cpu")
    assert "5/8" in capsys.readouterr().err
    resumed, whole = (
        PRIOR.load(p)[0] for p in (tmp_path / "prior", STORED / "prior-1.safetensors")
    )
    torch.testing.assert_close(resumed, whole, atol=1e-3, rtol=0)


def test_training_goes_on_from_a_prior(folder, tmp_path):
    start = STORED / "prior-1.safetensors"
    run.train(folder, tmp_path / "prior", replace(SMALL, rate=1e-3, seed=1), start=start)
    (weights, settings), before = PRIOR.load(tmp_path / "prior"), PRIOR.load(start)[0]
    assert settings["network"] == {"widths": [4, 8], "depths": [1, 1]}
    torch.testing.assert_close(weights, before, atol=1e-3, rtol=0)


def test_resuming_from_another_start_is_refused(folder, tmp_path):
    shutil.copy(STORED / "training-checkpoint-1.safetensors", tmp_path / "prior.resume")
    with pytest.raises(ValueError, match="start was None"):
        run.train(folder, tmp_path / "prior", SMALL, start=STORED / "prior-1.safetensors")


def test_augmented_batch_has_grey_pictures_and_large_crops_at_high_noise():
    photos = [(irkit.sample_photo("coffee") * 255).byte()]
    small, large = Batches(photos, replace(SMALL, batch=200, augment=True))[0]
    grey = (small.x0 == small.x0[:, :1]).flatten(1).all(1)
    assert 0.1 < grey.float().mean() < 0.3
    assert (small.chroma[grey] == 0).float().mean() > 0.5
    assert large.x0.shape[1:] == (3, 32, 32)
    assert large.sigma.min() >= 0.7


def test_blend_lies_between_the_first_weights_and_the_trained_ones(folder, tmp_path):
    start = STORED / "prior-1.safetensors"
    for blend in 1, 0.25:
        run.train(folder, tmp_path / str(blend), replace(SMALL, rate=10, blend=blend), start=start)
    first, whole, part = (PRIOR.load(p)[0] for p in (start, tmp_path / "1", tmp_path / "0.25"))
    assert (whole["tail.weight"] - first["tail.weight"]).abs().max() > 1e-3
    expected = {name: weight.lerp(whole[name], 0.25) for name, weight in first.items()}
    torch.testing.assert_close(part, expected, atol=1e-4, rtol=2e-3)
