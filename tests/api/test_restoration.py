"""irkit.restore as users meet it."""

import functools
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import irkit
from irkit import DDNM
from irkit.metrics import psnr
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
from irkit.utils.hardware import exact_arithmetic

METHODS = [None, "ddnm", DDNM(rule="scalar"), DDNM(travel=2, repeats=2)]
SHAPE = (3, 16, 24)
OPERATORS = [
    Downsample(4),
    Downsample(4, "average"),
    Blur(kernels.gaussian(2)),
    Blur(kernels.uniform(), "zero", 0.03),
    Blur(kernels.motion(9), "circular"),
    Blur(kernels.motion(5)),
    Mask(masks.text(16, 24)),
    Grayscale(),
    BlockCS(0.25),
    WalshHadamard(0.25),
    Identity(),
    Downsample(2, "average") @ Grayscale() @ Mask(masks.random(16, 24)),
    Mask(masks.random(16, 24)) @ Blur(kernels.gaussian(0.8)),
    Function(lambda x: x[:, :, ::2].flatten(1), SHAPE),
]
INVERTIBLE = [OPERATORS[i] for i in (4, 5, 10)]  # Or nearly, so that they need no prior.
WEAK = [OPERATORS[i] for i in (0, 1, 2, 3, 7, 8, 9)]  # Five steps hardly beat the pseudo-inverse.


@pytest.fixture
def restore(tiny):
    return functools.partial(
        irkit.restore, prior=tiny, steps=5, progress=False, precision="float32"
    )


@pytest.fixture
def x(photo):
    return photo[:, :16, :24].clone()


def enlarged(y, x):
    return F.interpolate(y[None], x.shape[-2:], mode="bicubic")[0]


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_noise_free_result_has_the_images_shape_and_reproduces_y(
    A, method, restore, x, check_restored
):
    y = A(x)
    before = y.clone()
    result = restore(y, A, method=method, noise=0.0, precision="auto")
    assert result.image.shape == SHAPE
    assert result.converged
    assert (A(result.image) - y).abs().max() <= 1e-5
    if A not in INVERTIBLE:
        check_restored(result.image, x, A, lead=-1.2 if A in WEAK else 1)
    result.image.zero_()  # It shares no memory with y.
    assert y.equal(before)


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("A", OPERATORS, ids=str)
def test_tiny_noise_level_gives_a_finite_result_that_explains_y(A, method, restore, x):
    result = restore(A(x), A, method=method, noise=1e-8, steps=3)
    assert result.image.isfinite().all()
    assert result.converged or A in INVERTIBLE


@pytest.mark.parametrize("method", ["fast", "dps", "pigdm", "cddb", "diffpir"])
def test_method_is_continuous_at_zero_noise(method, restore, x):
    A = Mask(masks.random(16, 24))
    zero, nearly = (restore(A(x), A, method=method, noise=s).image for s in (0, 1e-8))
    assert psnr(zero, nearly) > (40 if method == "fast" else 60)  # It skips the last projection.
    assert psnr(zero, torch.full_like(x, 0.5)) < 30


def test_callers_mask_and_kernel_are_left_alone(restore, x):
    given = masks.random(16, 24), kernels.gaussian(1)
    copies, A = [tensor.clone() for tensor in given], Mask(given[0]) @ Blur(given[1])
    restore(A(x), A)
    assert all(map(torch.equal, given, copies))


def test_tf32_flags_can_be_read_inside_and_are_put_back():
    before = torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.fp32_precision
    with exact_arithmetic():
        assert not torch.backends.cudnn.allow_tf32
    assert (torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.fp32_precision) == before


def test_scalar_rule_is_continuous_at_zero_noise(restore, x):
    A = Mask(masks.random(16, 24))
    zero, nearly = (restore(A(x), A, method=DDNM(rule="scalar"), noise=s) for s in (0, 1e-8))
    assert psnr(zero.image, nearly.image) > 40


def test_default_sr_beats_bicubic_and_is_sharper(photo, check_restored):
    y = Downsample(4)(photo)
    result, bicubic = irkit.restore(y, Downsample(4), noise=0), enlarged(y, photo)
    assert (result.network_calls, result.rounds, result.noise) == (4, 4, 0)
    assert psnr(result.image, photo) > psnr(bicubic, photo)
    check_restored(result.image, photo, Downsample(4), lead=0.2)
    assert result.image.diff().square().mean() > 1.1 * bicubic.diff().square().mean()


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize(
    "A", [Blur(kernels.gaussian(1.5)), Blur(kernels.motion(11)), Identity()], ids=str
)
def test_noisy_picture_comes_out_better_than_it_went_in(A, told, restore, photo):
    y = irkit.degrade(photo, A, noise=0.05)
    result = restore(y, A, noise=0.05 if told else None, steps=50)
    assert result.noise == pytest.approx(0.05, rel=0.2)
    assert psnr(result.image, photo) > max(psnr(y, photo), psnr(A.pinv(y), photo)) + 1


def test_noisy_sr_beats_the_pseudo_inverse_and_enlargement(restore, photo):
    A = Downsample(4)
    y = irkit.degrade(photo, A, noise=0.05)
    ours = psnr(restore(y, A, noise=0.05, steps=100).image, photo)
    assert ours > max(psnr(A.pinv(y), photo), psnr(enlarged(y, photo), photo))


def test_default_deblurring_survives_jpeg(restore, photo, tmp_path):
    A = Blur(kernels.gaussian(2))
    irkit.save_image(A(photo), tmp_path / "blurred.jpg")
    y = irkit.load_image(tmp_path / "blurred.jpg")
    assert psnr(restore(y, A, steps=50).image, photo) > psnr(y, photo) + 1


def test_measurement_that_no_image_gives_is_not_called_converged(restore, x, randn):
    A = Blur(torch.tensor([[0.5, 0.5]]), "circular")
    assert not restore(A(x) + 0.01 * randn(*SHAPE).float(), A, noise=0).converged


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_default_denoising_takes_one_call_and_helps(noise, channels, photo):
    y = irkit.degrade(photo[:channels], Identity(), noise=noise)
    result = irkit.restore(y, Identity(), progress=False)
    assert result.network_calls == 1
    assert psnr(result.image, photo[:channels]) > psnr(y, photo[:channels]) + 0.5


def test_mask_pattern_is_not_taken_for_noise(restore, x):
    A = Downsample(2) @ Mask(masks.random(16, 24))
    assert restore(A(x), A).noise <= 0.02


def test_even_a_mild_blur_allows_for_noise(restore, x):
    assert restore(x, Blur(kernels.gaussian(0.4))).noise > 0


def test_grey_photo_stored_as_rgb_gives_the_grey_result(restore, x):
    grey, rgb = (restore(x[:1].expand(n, -1, -1), Downsample(2)).image for n in (1, 3))
    assert rgb.equal(grey.expand(3, -1, -1))


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu")])
@pytest.mark.parametrize("A", [OPERATORS[0], OPERATORS[-1]], ids=str)
def test_callers_torch_mode_changes_nothing(A, mode, restore, x):
    y = A(x)
    with mode():
        inside = restore(y, A).image
    assert inside.equal(restore(y, A).image)


def test_sensing_of_an_image_in_the_priors_range_is_warned_about(restore, x):
    with pytest.warns(UserWarning, match=r"\[-1, 1\]") as caught:
        restore(BlockCS(0.5)(x - 1), BlockCS(0.5))
    assert caught[0].filename == __file__


class TestMasks:
    keep = masks.square(16, 24)

    @pytest.mark.parametrize("noise", [0, None])
    def test_kept_pixels_come_back_bit_for_bit(self, noise, restore, x, check_restored):
        result = restore(x * self.keep, Mask(self.keep), noise=noise, precision="auto")
        assert result.image[:, self.keep].equal(x[:, self.keep])
        check_restored(result.image, x, Mask(self.keep), lead=2)

    @pytest.mark.parametrize("noise", [0, 0.05, None])
    @pytest.mark.parametrize("blur", [False, True])
    def test_what_lies_under_the_hole_has_no_effect(self, noise, blur, restore, x):
        B = Blur(kernels.gaussian(0.8)) if blur else Identity()
        A = Mask(self.keep) @ B
        black, other = (restore(B(x).where(self.keep, v), A, noise=noise) for v in (0, torch.nan))
        assert black.image.equal(other.image)

    def test_mask_that_keeps_everything_returns_the_input(self, restore, x):
        assert restore(x, Mask(torch.ones(16, 24))).image.equal(x)


class TestReproducibility:
    def test_seed_decides_and_global_state_is_left_alone(self, x):
        def run(seed):
            return irkit.restore(x, Downsample(2), seed=seed, steps=3, progress=False).image

        first = run(0)
        torch.manual_seed(123)
        before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
        assert run(0).equal(first)
        assert not run(1).equal(first)
        assert torch.get_rng_state().equal(before[0])
        assert (np.random.get_state()[1] == before[1]).all()
        assert random.getstate() == before[2]

    @pytest.mark.parametrize("method", METHODS, ids=str)
    @pytest.mark.parametrize("B", [Identity(), Blur(torch.tensor([[0.8, 0.1], [0, 0.1]]))], ids=str)
    def test_no_image_depends_on_its_batch(self, B, method, restore, photo):
        x = torch.stack(photo[:, :16].split(16, -1)[:3]).double()
        keep = torch.stack([masks.random(16, 16, seed=s) for s in range(3)])[:, None]
        seeds, noises = [4, 9, 2], [0.0, 0.02, 0.1]
        y = irkit.degrade(x, Mask(keep) @ B, noise=noises, seed=seeds)
        together = restore(y, Mask(keep) @ B, noise=noises, seed=seeds, method=method)
        assert together.noise == noises
        for i in range(3):
            A = Mask(keep[i]) @ B
            torch.testing.assert_close(irkit.degrade(x[i], A, noise=noises[i], seed=seeds[i]), y[i])
            alone = restore(y[i], A, noise=noises[i], seed=seeds[i], method=method)
            torch.testing.assert_close(together.image[i], alone.image)
        assert (together.image[0] - 0.5).where(~keep[0], 0).std() > 0.02  # Holes were filled.


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("size", [(37, 53), (1, 1)])
def test_any_size_is_kept_exactly(size, channels, restore, photo):
    y = photo[:channels, : size[0], : size[1]]
    assert restore(y, Mask(masks.stripe(*size)), steps=2).image.shape == y.shape
    assert restore(y, Downsample(4), steps=2).image.shape == (channels, 4 * size[0], 4 * size[1])
    assert restore(Downsample(4)(y), Downsample(4), shape=y.shape, steps=2).image.shape == y.shape


def test_plain_function_serves_as_an_operator(restore, x, check_restored):
    y = F.avg_pool2d(x, 4)
    theirs = restore(y, lambda x: F.avg_pool2d(x, 4), shape=SHAPE, method="ddnm")
    assert (
        psnr(theirs.image, restore(y, Downsample(4, "average"), method="ddnm", noise=0).image) > 70
    )
    check_restored(theirs.image, x, Downsample(4, "average"), lead=-1)


def test_noisy_measurement_just_outside_the_range_is_not_clipped(restore, x):
    y = irkit.degrade(x.round(), Identity(), noise=0.1)
    assert y.min() < -0.2
    assert restore(y, Identity(), noise=0).image.equal(y)


def test_result_shows_as_a_png(restore, x):
    assert restore(x.expand(2, *SHAPE), Identity())._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {"y": x * 255}, "Divide a 0-255 image by 255"),
        (lambda x: {"y": 2 * x**4 - 1}, r"\(x \+ 1\) / 2"),
        (lambda x: {"y": BlockCS(0.5)(x * 255), "A": BlockCS(0.5)}, "Divide a 0-255"),
        (lambda x: {"y": x.where(x < 0.5, torch.nan)}, "NaN"),
        (lambda x: {"y": x.to(torch.uint8)}, r"uint8.*255"),
        (lambda x: {"y": x.numpy()}, "ndarray.*from_numpy"),
        (lambda x: {"y": x[0]}, r"\(16, 24\).*\(C, H, W\)"),
        (lambda x: {"y": x[:, :0]}, "empty"),
        (lambda x: {"y": x.permute(1, 2, 0)}, r"\(16, 24, 3\).*permute"),
        (lambda x: {"y": torch.zeros(1, 1000, 1000), "A": Downsample(16)}, "16000×16000.*limit"),
        (lambda x: {"y": torch.zeros(1, 4200, 4000), "A": BlockCS(0.5)}, "4200×4000.*whole"),
        (lambda x: {"tile": 16}, "tile is 16"),
        (lambda x: {"A": Identity}, "class Identity"),
        (lambda x: {"A": lambda x: torch.from_numpy(x.numpy())}, "pass adjoint="),
        (lambda x: {"A": Grayscale()}, "one channel"),
        (lambda x: {"A": Mask(torch.ones(2, 1, 16, 24))}, "2 masks for 1 image"),
        (lambda x: {"A": torch.ones(16, 24)}, r"Tensor.*Mask\(keep\)"),
        (lambda x: {"A": lambda x: x**2}, "linearity"),
        (lambda x: {"A": Identity() @ Function(torch.abs)}, "linearity"),
        (lambda x: {"shape": SHAPE}, "degrade it first"),
        (lambda x: {"noise": 25}, "25/255"),
        (lambda x: {"noise": -0.1}, r"-0\.1.*0 to 1"),
        (lambda x: {"noise": float("nan")}, "nan.*0 to 1"),
        (lambda x: {"noise": [0.1, 0.2]}, "2 noise levels for 1"),
        (lambda x: {"noise": "low"}, "'low'"),
        (lambda x: {"seed": [1, 2]}, "2 seeds for 1"),
        (lambda x: {"steps": 0}, "steps is 0"),
        (lambda x: {"steps": 1001}, "1 to 1000"),
        (lambda x: {"method": "best"}, "'best'.*'ddnm'"),
        (lambda x: {"solver": "quick"}, "'quick'.*'sequential'"),
        (lambda x: {"precision": "half"}, "'half'.*'float32'"),
        (lambda x: {"device": "cuda:99"}, "device='cpu'"),
        (lambda x: {"device": "gpu"}, "'gpu'.*'cuda'"),
    ],
)
def test_bad_input_is_refused_before_the_network_runs(change, message, restore, x, monkeypatch):
    monkeypatch.setattr("irkit.priors.unet.UNet.forward", lambda *_: pytest.fail("It ran."))
    with pytest.raises(ValueError, match=message):
        restore(**{"y": x, "A": Downsample(2)} | change(x))
