"""Draw the README's before-and-after picture, and write its damaged sample photo."""

import torch
import torch.nn.functional as F

import irkit
from benchmarks.common import DATA
from irkit.operators import Downsample, Mask, masks

if __name__ == "__main__":
    A, text = Downsample(4), Mask(masks.text(256, 256))
    irkit.save_image(A(irkit.sample_photo("astronaut")), DATA / "small.png")
    small, scribbled = irkit.load_image(DATA / "small.png"), text(irkit.sample_photo("coffee"))
    panels = [
        F.interpolate(small[None], scale_factor=4)[0],
        irkit.restore(small, A).image,
        scribbled,
        irkit.restore(scribbled, text).image,
    ]
    row = torch.cat([F.pad(panel, (3, 3), value=1) for panel in panels], -1)
    irkit.save_image(row, DATA / "before-after.jpg")
