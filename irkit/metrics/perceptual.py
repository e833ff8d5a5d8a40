"""LPIPS: the distance between two images' VGG features (Zhang et al. 2018)."""

import warnings
from functools import cache

import safetensors.torch
import torch
from torch import Tensor, nn

from irkit.metrics.pixels import comparable
from irkit.utils.checks import needing
from irkit.utils.hardware import exact_arithmetic

VGG = "timm/vgg16.tv_in1k"  # torchvision's VGG-16 weights, as safetensors.
PIXELS = 2**16  # In one pass through VGG, unless one image has more.


@torch.no_grad()
@exact_arithmetic()
def lpips(image: Tensor, reference: Tensor) -> Tensor:
    """LPIPS-VGG of each image, clamped to [0, 1] and then mapped to the [-1, 1] that it expects."""
    a, b = (2 * x.reshape(-1, *x.shape[-3:]) - 1 for x in comparable(image, reference))
    count = max(1, PIXELS // a[0, 0].numel())
    scores = map(perceptual_distance, a.split(count), b.to(a).split(count))
    return torch.cat(list(scores)).view(image.shape[:-3])


def perceptual_distance(x: Tensor, reference: Tensor) -> Tensor:
    """LPIPS between two batches on [-1, 1]. It can be differentiated."""
    if min(x.shape[-2:]) < 16:
        raise ValueError(f"LPIPS needs at least 16×16 pixels, but got {tuple(x.shape[-2:])}.")
    network = _network_on(x.device, x.dtype)
    return network(x.expand(-1, 3, -1, -1), reference.expand(-1, 3, -1, -1)).flatten()


def hub_weights(name: str) -> dict[str, Tensor]:
    """The tensors of a model on Hugging Face, which is downloaded once."""
    with needing("metrics", f"The model '{name}'"):
        from huggingface_hub import hf_hub_download
    return safetensors.torch.load_file(hf_hub_download(name, "model.safetensors"))


@cache
@torch.inference_mode(False)
def _network_on(device: torch.device, dtype: torch.dtype) -> nn.Module:
    with needing("metrics", "LPIPS"):
        from lpips import LPIPS
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Of its old way to call torchvision.
        network = LPIPS(net="vgg", pnet_rand=True, verbose=False)
    # The trunk's slices keep the layer numbers of torchvision's `features`.
    vgg, trunk = hub_weights(VGG), network.net
    trunk.load_state_dict({k: vgg["features." + k.split(".", 1)[1]] for k in trunk.state_dict()})
    return network.requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)
