import json
from fractions import Fraction
from functools import partial

import pytest
import torch
from diffusers import DDIMScheduler, DDPMPipeline, DDPMScheduler, ScoreSdeVeScheduler, UNet2DModel
from huggingface_hub import snapshot_download
from huggingface_hub.file_download import _create_symlink
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

import irkit
from irkit.io.files import sha256
from irkit.metrics import psnr
from irkit.operators import Downsample
from irkit.utils.seeding import START


def save_model(folder, predicts="epsilon", outputs=1):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        unet = UNet2DModel(
            sample_size=8,
            in_channels=1,
            out_channels=outputs,
            block_out_channels=(8, 8),
            down_block_types=("DownBlock2D",) * 2,
            up_block_types=("UpBlock2D",) * 2,
            norm_num_groups=4,
        )
    scheduler = DDPMScheduler(
        num_train_timesteps=200, beta_schedule="squaredcos_cap_v2", prediction_type=predicts
    )
    DDPMPipeline(unet, scheduler).save_pretrained(folder)
    return unet, scheduler


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("predicts", ["epsilon", "sample", "v_prediction"])
def test_model_samples_as_in_diffusers_with_its_own_schedule(predicts, outputs, tmp_path):
    unet, scheduler = save_model(tmp_path, predicts, outputs)
    chain = irkit.DDIM(steps=10).chain(irkit.load_prior(tmp_path), (1, 8, 8))
    theirs = DDIMScheduler.from_config(scheduler.config, clip_sample=False)
    theirs.set_timesteps(10)
    x = chain.noise(START)
    for t in theirs.timesteps:
        x = theirs.step(unet(x, t).sample[:, :1], t, x).prev_sample
    torch.testing.assert_close(chain.run(), x.detach(), rtol=1e-3, atol=1e-3)


def test_denoiser_and_noise_prediction_agree(tmp_path, randn):
    save_model(tmp_path)
    prior, x_t = irkit.load_prior(tmp_path), randn(3, 1, 8, 8).float()
    level = prior.schedule.levels([150, 40, 0]).to("cpu", torch.float32)
    x0 = prior.denoise(x_t / level.a, level.b / level.a)
    torch.testing.assert_close(level.a * x0 + level.b * prior(x_t, level), x_t, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"layers_per_block": 3},
        {"add_attention": False},
        {"in_channels": 3},
        {"_class_name": "Other"},
    ],
)
def test_mismatched_model_is_refused(change, tmp_path):
    save_model(tmp_path)
    config = tmp_path / "unet" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValueError, match="Cannot use"):
        irkit.load_prior(tmp_path)


def test_model_of_another_kind_of_diffusion_is_refused(tmp_path):
    save_model(tmp_path)
    ScoreSdeVeScheduler().save_pretrained(tmp_path / "scheduler")
    with pytest.raises(ValueError, match="no betas"):
        irkit.load_prior(tmp_path)


@pytest.mark.parametrize("method", ["fast", "equs+"])
def test_grey_model_restores_even_if_its_schedule_ends_in_pure_noise(method, tmp_path, photo):
    save_model(tmp_path, "v_prediction")
    settings = {"prediction_type": "v_prediction", "rescale_betas_zero_snr": True}
    DDPMScheduler(**settings).save_pretrained(tmp_path / "scheduler")
    y, A = photo[:1, :4, :4], Downsample(2)
    assert irkit.restore(y, A, method=method, steps=4, noise=0, prior=tmp_path).converged


def test_pickle_may_hold_tensors_and_nothing_else(tmp_path):
    unet, _ = save_model(tmp_path)
    (tmp_path / "unet" / "diffusion_pytorch_model.safetensors").unlink()
    file = tmp_path / "unet" / "diffusion_pytorch_model.bin"
    torch.save(unet.state_dict(), file)
    assert irkit.load_prior(tmp_path).size == (8, 8)
    torch.save(unet.state_dict() | {"extra": Fraction(1, 2)}, file)
    with pytest.raises(ValueError, match="Unable to load"):
        irkit.load_prior(tmp_path)


@pytest.mark.download
def test_published_cifar_prior_restores_in_parallel_as_in_sequence():
    x, A = Downsample(8)(irkit.sample_photo("cat")), Downsample(2, "average")
    settings = {"prior": irkit.load_prior("google/ddpm-cifar10-32"), "precision": "float32"}
    sequential, parallel = (
        irkit.restore(A(x), A, steps=15, solver=s, **settings).image for s in (None, "parallel")
    )
    assert psnr(sequential, x) > psnr(A.pinv(A(x)), x)
    assert psnr(parallel, sequential) > 50


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("damaged", [False, True])
def test_download_is_checked_and_the_cache_left_alone(damaged, shared, tmp_path, monkeypatch):
    """The library's own functions lay out the cache, as they do at the end of a download."""
    repo, commit = tmp_path / "models--google--ddpm-ema-celebahq-256", "c" * 40
    save_model(repo / "snapshots" / commit)
    for folder in "blobs", "refs":
        (repo / folder).mkdir()
    (repo / "refs" / "main").write_text(commit)
    link = repo / "snapshots" / commit / "unet" / "diffusion_pytorch_model.safetensors"
    blob = link.rename(repo / "blobs" / sha256(link))
    if shared:  # As under Xet, whose hash is another.
        size = blob.stat().st_size
        assert publish_blob_to_shared_store(
            blob_path=str(blob), xet_hash="e" * 64, cache_dir=tmp_path, expected_size=size
        )
    _create_symlink(str(blob), str(link))
    offline = partial(snapshot_download, cache_dir=tmp_path, local_files_only=True)
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    before = set(tmp_path.rglob("*"))
    if damaged:
        blob.chmod(0o644)
        blob.write_bytes(blob.read_bytes()[:-1] + b"x")
        with pytest.raises(ValueError, match=r"damaged.*force_download"):
            irkit.load_prior("celeba-hq")
    else:
        assert irkit.load_prior("celeba-hq").size == (8, 8)
    assert set(tmp_path.rglob("*")) == before
