"""Photos that other software has damaged, under default settings."""

import errno
import io
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter

import irkit
from irkit.cli import main
from irkit.io.reading import load_picture
from irkit.metrics import psnr
from irkit.operators import Blur, Downsample, Grayscale, Identity, Mask, kernels, masks
from irkit.photo.drawn import read_mask


@pytest.fixture(autouse=True)
def original(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    irkit.save_image(irkit.sample_photo("astronaut")[:, 16:112, 64:160], "original.png")
    return Image.open("original.png")


def run(command):
    assert main(f"{command} -o out.png".split()) == 0
    return irkit.load_image("out.png")


def tensor(image):
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255


@pytest.mark.parametrize("scale", [2, 4])
def test_lanczos_and_jpeg_enlarge_better_than_bicubic(scale, original, capsys):
    original.resize((96 // scale,) * 2, Image.LANCZOS).save("in.jpg", quality=85)
    bicubic, x = tensor(Image.open("in.jpg").resize((96, 96), Image.BICUBIC)), tensor(original)
    assert psnr(run(f"restore in.jpg --task sr --scale {scale}"), x) > psnr(bicubic, x)
    assert "(estimated: " in capsys.readouterr().out


@pytest.mark.parametrize(("true", "told"), [(1, 1), (2.5, 2.5), (2, 1.7), (2, 2.2)])
def test_blur_and_jpeg_improve_even_if_the_width_is_a_little_off(true, told, original):
    original.filter(ImageFilter.GaussianBlur(true)).save("in.jpg", quality=85)
    x, restored = tensor(original), run(f"restore in.jpg --task deblur --blur {told}")
    assert psnr(restored, x) > psnr(irkit.load_image("in.jpg"), x) + 1


@pytest.mark.parametrize("noise", [0.03, 0.1])
@pytest.mark.parametrize("A", [Identity(), Downsample(2), Blur(kernels.gaussian(1.5))], ids=str)
def test_unknown_noise_is_estimated_and_not_amplified(A, noise, original):
    x = tensor(original)
    y = irkit.degrade(x, A, noise=noise)
    result = irkit.restore(y, A)
    assert noise * 0.9 < result.noise < noise * 1.6
    before = torch.nn.functional.interpolate(y[None], 96, mode="bicubic")[0]
    assert psnr(result.image, x) > psnr(before, x) + 1


class TestMasks:
    keep = masks.square(96, 96)

    def drawn(self, base, colour, kind="PNG"):
        base = base.copy()
        ImageDraw.Draw(base).rectangle((36, 36, 59, 59), fill=colour)
        base.save("mask", kind, quality=90)
        return read_mask(load_picture("mask"), load_picture("original.png"))

    @pytest.mark.parametrize("colour", ["lime", "blue"])
    def test_painted_on_a_copy_of_the_photo(self, colour, original):
        assert self.drawn(original, colour).equal(self.keep)
        as_jpeg = self.drawn(original, colour, "JPEG")
        assert not as_jpeg[~self.keep].any()
        assert as_jpeg[self.keep].float().mean() > 0.98

    def test_erased_from_a_copy_of_the_photo(self, original):
        assert self.drawn(original.convert("RGBA"), (0, 0, 0, 0)).equal(self.keep)

    def test_erased_photo_is_its_own_mask(self, original):
        self.drawn(original.convert("RGBA"), (0, 0, 0, 0))
        assert read_mask(load_picture("mask"), load_picture("mask")).equal(self.keep)

    def test_scratch_under_paint_of_its_own_colour_is_marked(self, original):
        original = original.point(lambda value: value // 2 + 20)
        ImageDraw.Draw(original).line((40, 48, 55, 48), (245, 245, 245), 3)
        original.save("original.png")
        assert self.drawn(original, "white").equal(self.keep)

    def test_file_means_the_same_in_python_or_is_refused(self):
        irkit.save_image(1.0 - self.keep[None].float(), "mask.png")
        assert irkit.load_mask("mask.png").equal(self.keep)
        with pytest.raises(ValueError, match="load_mask"):
            Mask(irkit.load_image("mask.png"))

    def test_black_on_white_is_refused_as_inverted(self):
        with pytest.raises(ValueError, match="inverted"):
            self.drawn(Image.new("L", (96, 96), 255), 0)

    def test_another_photo_is_no_mask(self):
        with pytest.raises(ValueError, match="neither a mask"):
            self.drawn(Image.new("L", (96, 96), 120), 255)

    def test_few_scattered_known_pixels_are_a_mask(self):
        keep = masks.random(96, 96, missing=0.9)
        irkit.save_image(1.0 - keep[None].float(), "mask.png")
        assert read_mask(load_picture("mask.png"), load_picture("original.png")).equal(keep)


def test_clean_drawing_on_black_is_not_taken_for_noise():
    y = 1.0 - masks.text(96, 96)[None].float()
    assert irkit.restore(y, Downsample(2), steps=1).noise < 0.03


def test_old_photo_is_mended_cleaned_and_enlarged_in_one_call(original):
    grey, keep = Grayscale()(tensor(original)), masks.scratches(48, 48, 0.05)
    y = irkit.degrade(grey, Mask(keep) @ Downsample(2, "average"), noise=0.04).where(keep, 1)
    image = irkit.restore_old_photo(y, keep=keep, scale=2).image
    unscratched = irkit.degrade(grey, Downsample(2, "average"), noise=0.04)
    bicubic = torch.nn.functional.interpolate(unscratched[None], 96, mode="bicubic")[0]
    assert image.shape == (1, 96, 96)
    assert psnr(image, grey) > psnr(bicubic, grey)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_notes_survive_but_not_orientation_or_the_unrestored_preview(suffix, original):
    import pyvips

    preview = io.BytesIO()
    original.resize((16, 16)).save(preview, "JPEG")
    exif = Image.Exif()
    exif[0x0112], exif[0x013B], exif[0x0132] = 6, "A. Nyone", "1999:12:31 23:59:00"
    exif.get_ifd(0x8769)[0x927C] = b"Maker" + preview.getvalue()
    xmp = b"<x tiff:Orientation='6'><dc:title>Mine</dc:title><GImage:Data>Old</GImage:Data>"
    xmp += b'<xap:Thumbnails><a>Old</a></xap:Thumbnails><y GImage:Data="Old"/></x>'
    original.save("plain.jpg", exif=exif, xmp=xmp)
    image = pyvips.Image.new_from_buffer(Path("plain.jpg").read_bytes(), "").copy()
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", preview.getvalue())
    Path("in.jpg").write_bytes(image.write_to_buffer(".jpg"))
    assert preview.getvalue()[-200:] in Path("in.jpg").read_bytes()

    assert main(f"restore in.jpg -o out.{suffix} --task denoise".split()) == 0
    tags, data = Image.open(f"out.{suffix}").getexif(), Path(f"out.{suffix}").read_bytes()
    assert (tags[0x013B], tags[0x0132], tags.get(0x0112, 1)) == (exif[0x013B], exif[0x0132], 1)
    assert preview.getvalue()[-200:] not in data
    assert not re.search(rb"Orientation='6'|>Old<|.Old./>", data)
    assert b"Mine" in data


@pytest.mark.parametrize(
    ("target", "trouble", "message"),
    [
        ("os.fsync", OSError(errno.ENOSPC, "No space left on device"), "out.png: No space left"),
        ("os.fsync", KeyboardInterrupt(), "interrupted"),
        ("irkit.priors.unet.UNet.forward", KeyboardInterrupt(), "interrupted"),
        ("irkit.priors.unet.UNet.forward", None, "out of memory"),
    ],
)
def test_trouble_gives_one_line_and_no_half_written_file(
    target, trouble, message, monkeypatch, capsys
):
    def fail(*_):
        raise trouble or torch.empty(2**60, dtype=torch.uint8)  # The allocator's own error.

    Path("out.png").write_bytes(b"an older result")
    monkeypatch.setattr(target, fail)
    assert (
        main(["restore", "original.png", "-o", "out.png", "--task", "sr", "--scale", "2", "-q"])
        != 0
    )
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["original.png", "out.png"]
    assert Path("out.png").read_bytes() == b"an older result"
