"""Pictures that are easily given as a mask by mistake, and their nearest good neighbours."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps
from skimage import data

import irkit
from irkit.io.reading import load_picture
from irkit.photo.drawn import read_strokes

PHOTOS = {
    name: Image.fromarray(getattr(data, name)()).convert("RGB").resize((256, 192))
    for name in ("astronaut", "coffee", "hubble_deep_field", "rocket")
}
LINE = (30, 20, 120, 70)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def painted(image, colour="lime", width=7):
    image = image.copy()
    ImageDraw.Draw(image).line(LINE, colour, width)
    return image


def read(mask, photo, kind="PNG", **options):
    mask.save("mask", kind)
    photo.save("photo.png", **options)
    return irkit.load_mask("mask", "photo.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("name", PHOTOS)
def test_copy_counts_only_in_place(name, kind):
    photo = PHOTOS[name]
    assert 0.01 < (~read(painted(photo), photo, kind)).float().mean() < 0.03
    for shift in (3, 0), (0, -3), (2, 2):
        with pytest.raises(ValueError, match=r"shifted|not moved"):
            read(painted(ImageChops.offset(photo, *shift)), photo, kind)


@pytest.mark.parametrize("gain", [1, 0.25])
@pytest.mark.parametrize("name", list(PHOTOS)[1:])
def test_painted_copy_of_another_photo_is_refused(name, gain):
    with pytest.raises(ValueError, match="neither a mask"):
        read(painted(PHOTOS[name].point(lambda value: gain * value)), PHOTOS["astronaut"])


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_soft_brush_is_a_mask_and_black_is_none(kind):
    black = Image.new("L", (256, 192))
    soft = painted(black, 255, 30).filter(ImageFilter.GaussianBlur(10))
    assert not read(soft, PHOTOS["coffee"], kind)[45, 75]
    with pytest.raises(ValueError, match="marks nothing"):
        read(black, PHOTOS["coffee"], kind)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_mask_must_follow_the_exif_turn(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation

    def upright(image):
        image.save("turned.png", exif=exif)
        return Image.fromarray(np.array(ImageOps.exif_transpose(Image.open("turned.png"))))

    scratched = painted(PHOTOS["rocket"], "white", 1)
    mask = painted(Image.new("L", scratched.size), 255, 5)
    for right in upright(mask), upright(painted(scratched, width=5)):
        assert (read(right, scratched, exif=exif).numpy() == (np.array(upright(mask)) == 0)).all()
    with pytest.raises(ValueError, match="EXIF"):
        read(mask, scratched, exif=exif)
    with pytest.raises(ValueError, match=r"upright|shifted"):
        read(painted(scratched), scratched, exif=exif)


@pytest.mark.parametrize(
    "photo",
    [
        Image.fromarray(data.page()[:128, :256] > 120).convert("RGB"),
        Image.fromarray(data.page()[:128, :256] < 120).convert("RGB"),
        PHOTOS["astronaut"].point(lambda value: 0.13 * value),
    ],
    ids=["scan", "negative", "dark"],
)
def test_copy_of_a_photo_with_no_mid_tones(photo):
    line = np.array(painted(Image.new("L", photo.size), 255)) > 0
    assert (~read(painted(photo, "red"), photo).numpy() == line).all()


@pytest.mark.parametrize(("dtype", "mark"), [("uint8", 1), ("uint16", 1), ("uint16", 255)])
def test_mask_of_labels(dtype, mark):
    line = np.array(painted(Image.new("L", (256, 192)), 1))
    assert (
        ~read(Image.fromarray(mark * line.astype(dtype)), PHOTOS["coffee"], "TIFF").numpy() == line
    ).all()


def test_strokes_on_another_photo_are_refused():
    PHOTOS["coffee"].convert("L").save("grey.png")
    painted(PHOTOS["rocket"].convert("L").convert("RGB")).save("strokes.png")
    with pytest.raises(ValueError, match="another shot"):
        read_strokes(load_picture("strokes.png"), load_picture("grey.png"))
