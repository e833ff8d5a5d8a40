from contextlib import nullcontext

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageCms

from irkit import load_image, save_image
from irkit.io.reading import load_picture


def test_saving_clips_and_rounds(tmp_path):
    save_image(torch.tensor([[[-0.1, 0.25, 0.75, 1.2]]]), tmp_path / "a.png")
    assert np.array(Image.open(tmp_path / "a.png")).tolist() == [[0, 64, 191, 255]]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.png", "PNG"), ("a.JPG", "JPEG"), ("a.tif", "TIFF"), ("é [1].webp", "WEBP")],
)
def test_suffix_decides_the_type_and_only_jpeg_loses_values(name, kind, photo, tmp_path):
    save_image(photo, tmp_path / name)
    assert Image.open(tmp_path / name).format == kind
    assert (load_image(tmp_path / name) - photo).abs().max() <= (0.08 if kind == "JPEG" else 0)


def test_file_that_was_written_again_is_read_again(tmp_path):
    for value in (0.0, 1.0):
        save_image(torch.full((3, 2, 2), value), tmp_path / "a.png")
        assert load_image(tmp_path / "a.png").mean() == value


def test_16_bits_load_in_full_and_survive_saving_like_the_source(tmp_path):
    values = np.array([[0, 1000, 32768, 65535]], np.uint16)
    Image.fromarray(values).save(tmp_path / "a.png")
    image = load_image(tmp_path / "a.png")
    torch.testing.assert_close(image[0], torch.tensor(values / 65535).float())
    save_image(image, tmp_path / "b.png", like=tmp_path / "a.png")
    assert (np.array(Image.open(tmp_path / "b.png")) == values).all()


def test_opacity_and_profile_survive_saving_like_the_source(tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (4, 6, 4), np.uint8)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(values).save(tmp_path / "a.png", icc_profile=profile)
    save_image(load_image(tmp_path / "a.png"), tmp_path / "b.png", like=tmp_path / "a.png")
    saved = Image.open(tmp_path / "b.png")
    assert (np.array(saved) == values).all()
    assert saved.info["icc_profile"] == profile


def test_enlarged_photo_prints_at_the_same_size(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png", dpi=(300, 300))
    save_image(torch.zeros(3, 8, 8), tmp_path / "b.png", like=tmp_path / "a.png")
    assert Image.open(tmp_path / "b.png").info["dpi"] == pytest.approx((600, 600), abs=0.1)


def test_palette_loads_as_its_colours(tmp_path):
    image = Image.new("P", (1, 1), 1)
    image.putpalette([0, 0, 0, 255, 0, 0])
    image.save(tmp_path / "a.png")
    assert load_image(tmp_path / "a.png").flatten().tolist() == [1, 0, 0]


def test_cmyk_red_loads_as_red(tmp_path):
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "a.jpg")
    red, green, blue = load_image(tmp_path / "a.jpg").mean((1, 2))
    assert red > 0.85 > 0.25 > max(green, blue)


def test_exif_rotation_is_applied_once(tmp_path):
    image, exif = Image.new("RGB", (40, 24)), Image.Exif()
    image.paste((255, 255, 255), (0, 0, 8, 8))
    exif[0x0112] = 6
    image.save(tmp_path / "a.jpg", exif=exif)
    upright = load_image(tmp_path / "a.jpg")
    assert upright.shape == (3, 40, 24)
    assert upright[:, :8, -8:].min() > 0.9
    save_image(upright, tmp_path / "b.jpg", like=tmp_path / "a.jpg")
    assert Image.open(tmp_path / "b.jpg").getexif().get(0x0112, 1) == 1


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_empty_or_half_written_file_is_refused_by_name(suffix, share, photo, tmp_path):
    path = tmp_path / f"broken{suffix}"
    save_image(photo, path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"broken.*cut short"):
        load_image(path)


@pytest.mark.parametrize(
    ("image", "name", "message"),
    [
        (torch.zeros(3, 4, 4), "a.xyz", r"\.png"),
        (torch.full((3, 4, 4), 200.0), "a.png", "divide it by 255"),
        (torch.zeros(2, 3, 4, 4), "a.png", "one image at a time"),
        (torch.zeros(3, 4, 4, dtype=torch.uint8), "a.png", "uint8"),
        (torch.full((3, 4, 4), torch.nan), "a.png", "NaN"),
    ],
)
def test_bad_save_is_refused_and_writes_nothing(image, name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        save_image(image, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_tiff_channel_that_is_not_opacity_is_dropped(tmp_path):
    values = np.full((4, 4, 4), (255, 0, 51, 7), np.uint8)
    for kind, opaque in (("unspecified", True), ("unassalpha", False)):
        tifffile.imwrite(tmp_path / "scan.tif", values, photometric="rgb", extrasamples=[kind])
        with pytest.warns(match="left out") if opaque else nullcontext():
            picture = load_picture(tmp_path / "scan.tif")
        assert picture.colour[:, 0, 0].tolist() == pytest.approx([1, 0, 0.2])
        assert (picture.opacity is None) == opaque


def test_ycbcr_tiff_is_right_or_refused(tmp_path):
    red = Image.new("RGB", (16, 16), "red").convert("YCbCr")
    red.save(tmp_path / "jpeg.tif", compression="jpeg")
    red.save(tmp_path / "raw.tif")
    found = load_image(tmp_path / "jpeg.tif")[:, 0, 0].tolist()
    assert found == pytest.approx([1, 0, 0], abs=0.01)
    with pytest.raises(ValueError, match="YCbCr"):
        load_image(tmp_path / "raw.tif")
