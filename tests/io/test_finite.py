"""Only an image that holds NaN or infinity is refused for that."""

import pytest
import torch

import irkit


def test_half_precision_image_is_saved_though_its_sum_overflows(tmp_path):
    irkit.save_image(torch.ones(3, 256, 256, dtype=torch.float16), tmp_path / "white.png")
    assert irkit.load_image(tmp_path / "white.png").equal(torch.ones(3, 256, 256))


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_one_such_value_is_refused(value, tmp_path):
    image = torch.zeros(3, 40, 50)
    image[1, 17, 23] = value
    with pytest.raises(ValueError, match="NaN or infinity"):
        irkit.save_image(image, tmp_path / "bad.png")
