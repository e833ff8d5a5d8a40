"""Default settings on noise and compression that NumPy, SciPy and Pillow make."""

import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

import irkit
from irkit.api import real_noise
from irkit.cli import main
from irkit.io.samples import NAMES
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Identity, Mask, kernels, masks

X = irkit.sample_photo("astronaut")[:, 16:144, 48:176]
WHITE = np.random.default_rng(0).normal(size=X.shape)
CLUMPED = ndimage.gaussian_filter(WHITE, (0, 0.8, 0.8))
GRAINS = {
    "white": WHITE,
    "clumped": CLUMPED / CLUMPED.std(),
    "colourless": WHITE[:1],
    "film": CLUMPED[:1] / CLUMPED.std(),
    "photons": WHITE * 1.5 * X.sqrt().numpy(),
}


def picture(x):
    values = (np.asarray(x).clip(0, 1) * 255).round().astype("uint8")
    return Image.fromarray(values.transpose(1, 2, 0).squeeze())


def tensor(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1) / 255


def saved(x, quality=None):
    file = io.BytesIO()
    picture(x).save(file, "JPEG" if quality else "PNG", quality=quality)
    return tensor(Image.open(file))


def blurred(width, noise=0.0, quality=None):
    return saved(ndimage.gaussian_filter(X, (0, width, width)) + noise * WHITE, quality)


def bicubic(y, scale):
    return tensor(picture(y).resize((y.shape[2] * scale, y.shape[1] * scale), Image.BICUBIC))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


class TestDenoising:
    @pytest.mark.parametrize("quality", [None, 75])
    @pytest.mark.parametrize("grain", GRAINS)
    def test_small_picture_gains_and_a_larger_one_matches_the_best_white_level(
        self, grain, quality
    ):
        y = saved(X.numpy() + 0.05 * GRAINS[grain], quality)
        result = irkit.restore(y, Identity())
        assert result.network_calls == 1
        assert psnr(result.image, X) > psnr(y, X) + 1
        # In a larger picture, grain is no longer suspected of being texture.
        shortfalls = []
        for x in (irkit.sample_photo(name)[:, 16:144, 48:176] for name in NAMES):
            n = WHITE * 1.5 * x.sqrt().numpy() if grain == "photons" else GRAINS[grain]
            y = saved(x.numpy() + 0.05 * n, quality)
            levels = irkit.estimate_noise(y.repeat(1, 4, 4)), 0.04, 0.06, 0.1
            ours, *white = (psnr(irkit.restore(y, Identity(), noise=s).image, x) for s in levels)
            shortfalls.append(max(white) - ours)
        assert np.mean(shortfalls) < 0.5

    @pytest.mark.parametrize("channels", [1, 3])
    @pytest.mark.parametrize("quality", [10, 40])
    def test_blocky_jpeg_gains_most_of_a_decibel(self, quality, channels):
        y = saved(X[:channels], quality)
        result = irkit.restore(y, Identity())
        assert psnr(result.image, X[:channels]) > psnr(y, X[:channels]) + 0.8
        assert str(result.noise_model) == "JPEG artefacts"

    @pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "rocket"])
    def test_clean_photo_is_left_nearly_alone(self, name):
        x = irkit.sample_photo(name)
        assert psnr(irkit.restore(x, Identity()).image, x) > 42

    def test_sepia_print_loses_as_much_grain_as_a_grey_one(self):
        grey = X.mean(0, keepdim=True)
        noisy, tone = (
            grey + 0.05 * torch.from_numpy(WHITE[:1]),
            torch.tensor([[[0.85]], [[0.7]], [[0.5]]]),
        )
        pairs = (saved(noisy), grey), (saved(tone * noisy + 0.08), tone * grey + 0.08)
        gains = [psnr(irkit.restore(y, Identity()).image, x) - psnr(y, x) for y, x in pairs]
        assert gains[1] > gains[0] - 0.5 > 3

    @pytest.mark.parametrize("cell", [3, 8])
    def test_pixel_art_is_no_noise(self, cell):
        cells = torch.from_numpy(WHITE[:, :16, :16] > 0).float()
        y = cells.repeat_interleave(cell, 1).repeat_interleave(cell, 2)
        result = irkit.restore(y, Identity())
        assert (result.noise, result.network_calls) == (0, 0)
        assert result.image.equal(y)

    @pytest.mark.parametrize("quality", [30, 60])
    def test_jpeg_of_a_screenshot_on_white_is_not_taken_for_clean(self, quality):
        screen = Image.new("RGB", (128, 128), "white")
        ImageDraw.Draw(screen).multiline_text((4, 4), "File Edit View Help Tools\n\n" * 4, "black")
        y = saved(x := tensor(screen), quality)
        assert psnr(irkit.restore(y, Identity()).image, x) > psnr(y, x) + 0.3

    def test_tiles_change_next_to_nothing(self):
        y = saved(X.repeat(1, 1, 3).numpy()[:, 3:, 5:], 20)[:, 2:, 3:]
        whole, tiled = (irkit.restore(y, Identity(), tile=tile).image for tile in (768, 128))
        assert psnr(whole, tiled) > 50

    def test_noise_model_has_a_scratched_photo_cleaned_too(self):
        keep = masks.scratches(128, 128, 0.03)
        y = saved(X.numpy() + 0.05 * GRAINS["colourless"]).where(keep, 1)
        cleaned = irkit.restore(y, Mask(keep), noise=irkit.estimate_noise(y, keep)).image
        assert psnr(cleaned, X) > psnr(irkit.restore(y, Mask(keep)).image, X) + 3


@pytest.mark.parametrize("A", [Identity(), Downsample(2), Blur(kernels.gaussian(1.5))], ids=str)
def test_twelve_bits_in_sixteen_restore_as_well_as_the_full_range(A):
    y = irkit.degrade(X, A, noise=0.04)
    full, dim = (irkit.restore(y / factor, A).image * factor for factor in (1, 16))
    assert psnr(dim, X) > max(psnr(full, X) - 0.3, 24)


class TestDeblurring:
    BLIND = ("restore", "in.png", "-o", "out.png", "--task", "deblur")

    @pytest.mark.parametrize(("noise", "quality"), [(0, None), (12 / 255, 75), (0, 20), (0.1, 40)])
    def test_noise_and_jpeg_are_not_blown_up(self, noise, quality):
        y = blurred(1.5, noise, quality)
        assert psnr(irkit.restore(y, Blur(kernels.gaussian(1.5))).image, X) > psnr(y, X) + 1.2

    @pytest.mark.parametrize("width", [1, 2, 3])
    def test_width_is_estimated_if_none_is_given(self, width, here, capsys):
        picture(y := blurred(width, quality=90)).save("in.png")
        assert main(self.BLIND) == 0
        told = psnr(irkit.restore(y, Blur(kernels.gaussian(width))).image, X) - psnr(y, X)
        assert psnr(irkit.load_image("out.png"), X) - psnr(y, X) > 0.6 * told
        assert f"blur {irkit.estimate_blur(y):g} (estimated)" in capsys.readouterr().out

    def test_sharp_face_before_a_soft_background_is_hardly_sharpened(self):
        y = blurred(3)
        y[:, 30:94, 32:96] = X[:, 30:94, 32:96]
        assert irkit.estimate_blur(y) < 0.8

    def test_blur_of_another_shape_is_not_made_worse(self):
        disc = np.hypot(*np.mgrid[-3:4, -3:4]) <= 3
        y = saved(ndimage.convolve(X, disc[None] / disc.sum()))
        A = Blur(kernels.gaussian(irkit.estimate_blur(y)))
        assert psnr(irkit.restore(y, A).image, X) > psnr(y, X) - 0.1

    def test_blur_that_is_too_wide_is_named(self, here, capsys):
        picture(blurred(1)).save("in.png")
        assert main([*self.BLIND, "--blur", "1.9"]) == 0
        assert "(estimated: clean), allowed for" in (said := capsys.readouterr().out)
        assert "too wide" in said

    @pytest.mark.parametrize(("true", "told"), [(0, 1.5), (1, 3)])
    def test_blur_that_would_smear_the_photo_is_refused(self, true, told):
        with pytest.raises(ValueError, match="finer detail than this blur"):
            irkit.restore(blurred(true), Blur(kernels.gaussian(told)))

    def test_blur_wider_than_the_photo_is_refused(self, here, capsys):
        picture(X).save("in.png")
        assert main([*self.BLIND, "--blur", "50"]) == 1
        assert "leaves nothing" in capsys.readouterr().err

    def test_sharp_photo_is_not_made_to_ring(self, here):
        picture(X).save("in.png")
        assert main(self.BLIND) == 0
        assert psnr(irkit.load_image("out.png"), X) > 40


class TestEnlarging:
    @pytest.mark.parametrize("mode", ["bicubic", "bilinear", "area"])
    @pytest.mark.parametrize("name", ["astronaut", "cat", "coffee"])
    def test_aliased_input_is_not_behind_bicubic(self, name, mode):
        x = irkit.sample_photo(name)
        y = saved(F.interpolate(x[None], scale_factor=0.25, mode=mode)[0])
        assert psnr(irkit.restore(y, Downsample(4)).image, x) > psnr(bicubic(y, 4), x) - 0.1

    @pytest.mark.parametrize("name", ["gravel", "grass", "brick"])
    def test_fine_texture_is_not_behind_bicubic(self, name):
        full = Image.fromarray(getattr(data, name)()).resize((256, 256), Image.LANCZOS)
        x, y = tensor(full), tensor(full.resize((64, 64), Image.BICUBIC))
        assert psnr(irkit.restore(y, Downsample(4)).image, x) > psnr(bicubic(y, 4), x)

    def test_clean_png_is_not_smoothed(self):
        x = irkit.sample_photo("astronaut")
        y = tensor(picture(x).resize((64, 64), Image.BICUBIC))
        default, exact = (irkit.restore(y, Downsample(4), noise=s).image for s in (None, 0))
        assert psnr(default, x) > psnr(exact, x) - 0.05


class TestGuard:
    y, A = blurred(1.5, 12 / 255, 75), Blur(kernels.gaussian(1.5))

    def test_level_that_was_too_low_is_raised(self, monkeypatch):
        monkeypatch.setattr(real_noise, "NEGLIGIBLE", 1)  # The noise is then left in ...
        monkeypatch.setattr(real_noise, "_noise_left", lambda *_: 0.001)  # ... and not allowed for.
        result = irkit.restore(self.y, self.A)
        assert result.network_calls >= 2 * 4
        assert psnr(result.image, X) > psnr(self.y, X) - 3

    def test_result_that_stays_implausible_is_refused(self, monkeypatch):
        monkeypatch.setattr("irkit.api.restorer.is_plausible", lambda *_: False)
        with pytest.raises(ValueError, match="did not help"):
            irkit.restore(self.y, self.A, steps=2)

    def test_given_level_keeps_its_meaning_but_is_warned_about(self):
        with pytest.warns(UserWarning, match="amplified noise") as caught:
            result = irkit.restore(self.y, self.A, noise=0.001)
        assert (result.noise, result.plausible) == (0.001, False)
        assert psnr(result.image, X) < 15
        assert caught[0].filename == __file__

    @pytest.mark.parametrize("noise", ["0", "0.001"])
    def test_command_writes_no_such_picture(self, noise, here, capsys):
        picture(self.y).save("in.png")
        assert main(
            f"restore in.png -o out.png --task deblur --blur 1.5 --noise {noise} -q".split()
        )
        assert not (here / "out.png").exists()
        (line,) = capsys.readouterr().err.splitlines()
        assert "in.png: The result is amplified noise" in line
