"""No part of an input vanishes, changes its meaning or leaks. Other libraries make the files."""

import io
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
import pillow_heif
import png
import pytest
import pyvips
import tifffile
import torch
from PIL import Image, ImageCms, ImageDraw, IptcImagePlugin, PngImagePlugin
from skimage import data

import irkit
from irkit.cli import main
from irkit.io.reading import load_picture

RGB = data.astronaut()[96:144, 192:256]
GREY = RGB[..., 1]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy(source, target, **options):
    irkit.save_image(irkit.load_image(source), target, like=source, **options)


def run(command):
    return main([*command.split(), "-q"])


def values(path):
    return (255 * irkit.load_image(path)).round().permute(1, 2, 0).numpy()


class TestSeveralImages:
    @pytest.mark.parametrize("suffix", ["tif", "png", "gif", "webp", "heic"])
    def test_frames_are_refused(self, suffix):
        frames = [Image.fromarray(RGB), Image.fromarray(255 - RGB)]
        if suffix == "heic":
            file = pillow_heif.from_pillow(frames[0])
            file.add_from_pillow(frames[1])
            file.save("a.heic")
        else:
            frames[0].save(f"a.{suffix}", save_all=True, append_images=frames[1:])
        with pytest.raises(ValueError, match="one image to a file"):
            irkit.load_image(f"a.{suffix}")

    @pytest.mark.parametrize(
        "options",
        [
            {"imagej": True, "metadata": {"axes": "CYX", "mode": "composite"}},
            {"imagej": True, "truncate": True},
            {"photometric": "minisblack", "truncate": True},
            {"photometric": "minisblack", "volumetric": True, "tile": (16, 16)},
            {"ome": True, "metadata": {"axes": "CYX"}},
            {"photometric": "minisblack", "planarconfig": "separate"},
        ],
        ids=str,
    )
    @pytest.mark.parametrize("count", [2, 5])
    def test_channels_of_a_microscope_are_refused(self, count, options):
        tifffile.imwrite("a.tif", np.stack([GREY] * count), **options)
        with pytest.raises(ValueError, match="file of its own"):
            irkit.load_image("a.tif")

    @pytest.mark.parametrize("order", [1, -1])
    def test_thumbnail_is_passed_over(self, order):
        with tifffile.TiffWriter("a.tif") as file:
            for page, reduced in [(RGB, 0), (RGB[::4, ::4], 1)][::order]:
                file.write(page, subfiletype=reduced)
        assert (values("a.tif") == RGB).all()

    def test_cameras_jpeg_with_a_preview_is_read(self):
        photo = Image.fromarray(RGB)
        photo.save("a.jpg", "MPO", save_all=True, append_images=[photo.reduce(4)])
        assert irkit.load_image("a.jpg").shape == (3, 48, 64)


class TestOpacity:
    @pytest.fixture(autouse=True)
    def logo(self, here):
        logo = Image.fromarray(RGB).convert("RGBA")
        logo.putalpha(0)  # The photo was erased, but its colours are still there.
        ImageDraw.Draw(logo).rectangle((8, 8, 23, 23), "black")
        logo.save("a.png")
        white = Image.new("RGBA", logo.size, "white")
        self.shown = np.array(Image.alpha_composite(white, logo))[..., :3]

    def test_jpeg_is_flattened_onto_white(self):
        assert run("restore a.png -o b.jpg --task denoise") == 0
        assert np.abs(values("b.jpg") - self.shown).max() < 4

    def test_measurement_holds_nothing_that_was_erased(self):
        assert run("degrade a.png -o y.safetensors --task denoise --noise 0") == 0
        assert (
            255 * irkit.Measurement.load("y.safetensors").y.permute(1, 2, 0).numpy() == self.shown
        ).all()


def grey_profile(gamma):
    """libvips' own grey profile, with a plain power law for its curve."""
    profile = bytearray(pyvips.Image.profile_load("sgrey"))
    entry = profile.index(b"kTRC")
    profile[entry + 4 : entry + 12] = struct.pack(">II", len(profile), 14)
    profile += b"curv" + struct.pack(">IIH", 0, 1, round(256 * gamma)) + b"\0\0"
    profile[:4] = struct.pack(">I", len(profile))
    return bytes(profile)


def displayed(path):
    """The mean brightness after Little CMS has converted the file to sRGB."""
    image = Image.open(path)
    if profile := image.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    return np.array(image.convert("L")).mean()


class TestColour:
    @pytest.mark.parametrize(
        "options",
        [
            "-o b.png --task old-photo",
            "-o b.webp --task old-photo",
            "-o b.png --task old-photo --colorize",
            "-o b.jpg --task colorize",
        ],
    )
    def test_grey_profile_is_kept_or_converted(self, options):
        Image.fromarray(GREY // 2).save("a.png", icc_profile=grey_profile(1.0))
        assert displayed("a.png") > GREY.mean() / 2 + 40
        assert run(f"restore a.png {options}") == 0
        assert displayed(options.split()[1]) == pytest.approx(displayed("a.png"), abs=2)

    def with_chunks(self, **chunks):
        info = PngImagePlugin.PngInfo()
        for name, chunk in chunks.items():
            info.add(name.encode(), chunk)
        Image.new("RGB", (16, 16), (55, 55, 55)).save("a.png", pnginfo=info)

    def test_chunks_of_a_png_are_kept(self):
        chunks = {"gAMA": struct.pack(">I", 100_000), "cICP": bytes([12, 13, 0, 1])}
        self.with_chunks(**chunks)
        assert run("restore a.png -o b.png --task sr --scale 2") == 0
        found = dict(png.Reader(bytes=Path("b.png").read_bytes()).chunks())
        assert {name: found[name.encode()] for name in chunks} == chunks

    @pytest.mark.parametrize(("gamma", "expected"), [(100_000, 128), (45_455, 55)])
    def test_gamma_is_converted_for_other_types(self, gamma, expected):
        self.with_chunks(gAMA=struct.pack(">I", gamma))
        copy("a.png", "b.tif")
        assert (values("b.tif") == expected).all()

    def test_wide_colours_are_not_written_as_srgb(self, capsys):
        self.with_chunks(cICP=bytes([9, 16, 0, 1]))
        assert run("restore a.png -o b.jpg --task denoise") == 1
        assert "Write it as .png" in capsys.readouterr().err


class TestLaboratoryFiles:
    @pytest.mark.parametrize(
        ("options", "unit", "per_unit"),
        [
            ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}, "um", 8),
            ({"imagej": True, "resolution": (3, 3), "metadata": {"unit": "nm"}}, "nm", 6),
            ({"imagej": True, "resolution": (3, 3), "metadata": {"unit": "1/nm"}}, "1/nm", 6),
            ({"ome": True, "metadata": {"PhysicalSizeX": 0.5}}, "\\u00B5m", 4),
        ],
    )
    def test_pixel_size_keeps_its_unit(self, options, unit, per_unit):
        tifffile.imwrite("a.tif", GREY, **options)
        assert run("restore a.tif -o b.tif --task sr --scale 2 --steps 2") == 0
        with tifffile.TiffFile("b.tif") as file:
            assert file.imagej_metadata["unit"] == unit
            assert file.pages.first.resolutionunit == tifffile.RESUNIT.NONE
            assert file.pages.first.resolution == pytest.approx((per_unit, per_unit))

    def test_pixel_size_is_right_in_a_png_and_a_scan_stays_in_inches(self):
        tifffile.imwrite("a.tif", GREY, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
        copy("a.tif", "b.png")
        assert Image.open("b.png").info["dpi"][0] == pytest.approx(4 * 25400, rel=1e-4)
        Image.fromarray(GREY).save("scan.tif", dpi=(600, 600))
        copy("scan.tif", "b.tif")
        page = tifffile.TiffFile("b.tif").pages.first
        assert page.resolutionunit == tifffile.RESUNIT.INCH
        assert page.resolution == pytest.approx((600, 600))

    @pytest.mark.parametrize("image", [GREY, RGB], ids=["grey", "RGB"])
    @pytest.mark.parametrize(
        ("dtype", "gain", "offset"),
        [
            ("float32", 1 / 255, 0),
            ("float32", 17.3, 0),
            ("float64", 1e-9, -1e-7),
            ("int16", 9, -1000),
            ("uint32", 1000, 0),
        ],
    )
    def test_measured_values_come_back_in_their_units(self, dtype, gain, offset, image):
        clean = gain * image.astype(float) + offset
        noisy = (clean + np.random.default_rng(0).normal(0, 12 * gain, image.shape)).clip(offset)
        Path("in").mkdir()
        tifffile.imwrite(
            "in/a.tif", noisy.astype(dtype), photometric="rgb" * (image.ndim == 3) or None
        )
        assert run("restore in -o out --task denoise") == 0
        restored = tifffile.imread("out/a.tif")
        assert restored.dtype == dtype
        assert np.sqrt(np.mean((restored - clean) ** 2)) < 8 * gain

    def test_other_calibrations_and_false_colours_change_no_meaning(self):
        keys = {"unit": "um", "yunit": "ms", "cf": 0, "c0": -128, "c1": 1}
        lut = np.outer([257, 0, 0], np.arange(256)).astype("uint16")
        tifffile.imwrite("a.tif", GREY, imagej=True, resolution=(4, 2), metadata=keys, colormap=lut)
        copy("a.tif", "b.tif")
        with tifffile.TiffFile("b.tif") as file:
            assert keys.items() <= file.imagej_metadata.items()
            assert file.pages.first.resolution == pytest.approx((4, 2))
            assert (file.asarray() == GREY).all()

    @pytest.mark.parametrize("missing", [1e4, -9999, -3.4e38])
    def test_values_under_a_mask_do_not_set_the_scale(self, missing):
        clean, hole = GREY / 7 - 3, np.zeros(GREY.shape, bool)
        hole[20:23, 30:33] = True
        tifffile.imwrite("a.tif", np.where(hole, missing, clean))
        Image.fromarray(hole).save("mask.png")
        assert run("restore a.tif -o b.tif --task inpaint --mask mask.png") == 0
        error = np.abs(tifffile.imread("b.tif") - clean)
        assert error[~hole].max() == 0
        assert error[hole].mean() < 0.1 * np.ptp(clean)

    def test_measurement_file_keeps_units_and_profile(self):
        tifffile.imwrite("a.tif", (500 + 10.0 * GREY).astype("float32"))
        Image.fromarray(GREY).save("a.png", icc_profile=grey_profile(1.0))
        for suffix in "tif", "png":
            assert run(f"degrade a.{suffix} -o {suffix}.safetensors --task sr --scale 2") == 0
            assert run(f"restore {suffix}.safetensors -o b.{suffix}") == 0
        assert np.abs(tifffile.imread("b.tif") - tifffile.imread("a.tif")).mean() < 60
        assert displayed("b.png") == pytest.approx(displayed("a.png"), abs=1)

    def test_units_are_not_lost_in_a_png_and_nan_is_named(self, capsys):
        tifffile.imwrite("a.tif", 17.3 * GREY)
        assert run("restore a.tif -o b.png --task denoise") == 1
        assert "Write it as .tif" in capsys.readouterr().err
        tifffile.imwrite("a.tif", np.where(GREY > 100, np.nan, 1.0))
        with pytest.raises(ValueError, match="NaN"):
            irkit.load_image("a.tif")


class TestOtherTypes:
    @pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
    @pytest.mark.parametrize("suffix", ["BMP", "gif"])
    def test_paint_programs_files(self, mode, suffix):
        Image.fromarray(RGB).convert(mode).save(f"a.{suffix}")
        assert (values(f"a.{suffix}") == np.array(Image.open(f"a.{suffix}").convert("RGB"))).all()

    def test_phones_photo_is_upright_with_its_profile(self):
        profile = pyvips.Image.profile_load("p3")
        exif = Image.Exif()
        exif[0x0112], exif[0x0110] = 6, "A phone"
        file = pillow_heif.from_bytes("RGB", (64, 48), RGB.tobytes())
        file.info["icc_profile"] = profile
        file.save("a.HEIC", quality=-1, chroma=444, exif=exif.tobytes())
        assert np.abs(values("a.HEIC") - np.rot90(RGB, -1)).max() <= 2
        copy("a.HEIC", "b.jpg")
        saved = Image.open("b.jpg")
        assert (saved.size, saved.info["icc_profile"]) == ((48, 64), profile)
        assert (saved.getexif().get(0x0112, 1), saved.getexif()[0x0110]) == (1, "A phone")

    def test_content_counts_and_not_the_name(self):
        Image.fromarray(RGB).save("a.heic", "PNG")
        pillow_heif.from_bytes("RGB", (64, 48), RGB.tobytes()).save(file := io.BytesIO())
        Path("a.jpg").write_bytes(file.getvalue())
        assert (values("a.heic") == RGB).all()
        assert np.abs(values("a.jpg") - RGB).mean() < 8

    def test_deep_heif_keeps_its_depth(self):
        ramp = np.tile(np.arange(0, 2**16, 64, dtype="uint16")[:, None], (16, 1, 3))
        pillow_heif.from_bytes("RGB;16", (1024, 16), ramp.tobytes()).save("a.heif", quality=-1)
        picture = load_picture("a.heif")
        assert picture.bits == 16
        assert len(picture.colour.unique()) > 700
        assert (picture.colour[1, 0] - torch.linspace(0, 1, 1024)).abs().max() < 0.005

    @pytest.mark.parametrize("suffix", ["bmp", "heic", "gif"])
    def test_damaged_file_is_named(self, suffix):
        Path(f"a.{suffix}").write_bytes(b"BM" + bytes(20))
        with pytest.raises(ValueError, match=f"a.{suffix} is empty, cut short"):
            irkit.load_image(f"a.{suffix}")


class TestJpeg:
    def encoded(self, **options):
        Image.fromarray(data.astronaut()).save(file := io.BytesIO(), "JPEG", quality=90, **options)
        return file.getvalue()

    @pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}], ids=str)
    @pytest.mark.parametrize("start", [3000, 20_000, 45_000])
    def test_missing_bytes_are_refused(self, start, options):
        whole = self.encoded(**options)
        Path("a.jpg").write_bytes(whole[:start] + whole[start + 512 :])
        with pytest.raises(ValueError, match="damaged"):
            irkit.load_image("a.jpg")

    def test_quirks_of_whole_files_change_nothing(self):
        Path("a.jpg").write_bytes(whole := self.encoded())
        scan = whole.index(b"\xff\xda")
        for quirky in (
            whole + b"a phone's trailer",
            whole[:20] + b"??" + whole[20:],
            whole[:11] + b"\2" + whole[12:],  # An unknown version of JFIF.
            whole[: scan + 12] + b"\0" + whole[scan + 13 :],  # As some Samsung phones write it.
        ):
            Path("b.jpg").write_bytes(quirky)
            assert irkit.load_image("b.jpg").equal(irkit.load_image("a.jpg"))


class TestPrivacy:
    XMP = b"""<x:xmpmeta><rdf:Description exif:GPSLatitude="48,51.5N" drone-dji:GpsLongitude='2.29'>
    <exif:GPSLongitude>2,17.7E</exif:GPSLongitude><dc:title>Mine</dc:title></rdf:Description>"""

    @pytest.mark.parametrize("keep", [False, True])
    @pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
    def test_position_is_left_out_unless_asked_for(self, suffix, keep):
        exif = Image.Exif()
        exif[0x013B] = "The owner"
        exif.get_ifd(0x8825).update({1: "N", 2: (48.0, 51.0, 29.0), 0x12: "SECRET-DATUM"})
        Image.fromarray(RGB).save("a.jpg", exif=exif, xmp=self.XMP)
        assert run(f"restore a.jpg -o b.{suffix} --task denoise" + " --keep-location" * keep) == 0
        saved = Image.open(f"b.{suffix}")
        xmp, tags = saved.info["xmp"], saved.getexif()
        assert b"Mine" in xmp
        assert [place in xmp for place in (b"48,51", b"2.29", b"2,17")] == [keep] * 3
        if suffix != "tif":
            assert tags[0x013B] == "The owner"
            assert (2 in tags.get_ifd(0x8825)) == keep
            assert (b"SECRET" in Path(f"b.{suffix}").read_bytes()) == keep

    def test_position_in_a_pngs_text_is_left_out(self):
        info = PngImagePlugin.PngInfo()
        info.add_text("exif:GPSLatitude", "48/1")
        info.add_itxt("Title", "Моё, café")
        info.add_text("Author", "Zoë")
        info.add_text("Latitude", "48")
        Image.fromarray(RGB).save("a.png", pnginfo=info)
        copy("a.png", "b.png")
        assert Image.open("b.png").text == {"Title": "Моё, café", "Author": "Zoë"}

    def test_caption_survives_but_not_photoshops_preview(self):
        def resource(kind, content):
            return b"8BIM" + struct.pack(">HHI", kind, 0, len(content)) + content

        block = b"Photoshop 3.0\0" + resource(0x0404, b"\x1c\x02\x78\x00\x05Hello")
        block += resource(0x040C, b"\xff\xd8\xff preview!")
        segment = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
        Image.fromarray(RGB).save("a.jpg", extra=segment)
        for source, target in pairwise(["a.jpg", "b.jpg", "c.tif", "d.tif", "e.jpg"]):
            copy(source, target)
            assert IptcImagePlugin.getiptcinfo(Image.open(target))[2, 120] == b"Hello"
            assert b"preview" not in Path(target).read_bytes()

    def test_all_that_is_made_from_a_private_file_is_private(self):
        irkit.save_image(irkit.sample_photo()[:, :16, :16], "in/a.png")
        Path("in/a.png").chmod(0o600)
        Path("open.png").touch(0o644)
        copy("in/a.png", "out/copy.png")
        for command in (
            "restore in/a.png -o open.png --task denoise",
            "degrade in/a.png -o out/y.safetensors --task cs --ratio 0.5",
            "restore out/y.safetensors -o out/b.png --steps 2",
            "evaluate in -o out --task sr2 --method pinv --size 16 --metric psnr",
        ):
            assert run(command) == 0
        made = [Path("open.png"), *Path("out").glob("[!.]*")]
        assert [path.stat().st_mode & 0o777 for path in made] == [0o600] * 9
