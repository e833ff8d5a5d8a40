"""The ImageNet prior of all the papers: ADM, unconditional, at 256×256.

It needs the ``pretrained`` extra: azula provides the network, and pooch the download.

References:
    Dhariwal and Nichol (2021), Diffusion models beat GANs on image synthesis.
"""

import pickle
from pathlib import Path

import torch
from torch import nn

from irkit.io.files import PathLike
from irkit.priors.diffusion_model import DiffusionModel
from irkit.utils.checks import needing

NAME = "256x256_diffusion_uncond.pt"
URL = f"https://openaipublic.blob.core.windows.net/diffusion/jul-2021/{NAME}"
SHA256 = "a37c32fffd316cd494cf3f35b339936debdc1576dad13fe57c42399a5dbc78b1"


def architecture() -> nn.Module:
    """The published network, with new weights."""
    with needing("pretrained", "The prior 'adm-imagenet'"):
        from azula.plugins import adm
        from azula.plugins.utils import load_cards
    # Only the backbone: azula's wrapper rounds the time and clips the estimate.
    return adm.make_model(**load_cards(adm)["imagenet_256x256"].config).backbone


def load_adm(path: PathLike | None = None) -> DiffusionModel:
    """Load the checkpoint at ``path``, or else the published one (2.2 GB, downloaded once)."""
    with torch.device("meta"):  # No random weights are drawn only to be replaced.
        network = architecture()
    path = path or download()
    try:
        # With weights_only, the file can hold tensors and nothing that runs.
        weights = torch.load(path, map_location="cpu", weights_only=True)
        network.load_state_dict(weights, assign=True)
    except (pickle.UnpicklingError, EOFError, RuntimeError, TypeError, OSError) as error:
        fits = "state_dict" not in str(error)
        reason = " ".join(str(error).split())[:160]
        raise ValueError(
            f"{path} is cut short, or holds more than tensors. Expected ADM's {NAME}."
            if fits
            else f"The weights in {path} do not fit ADM's network ({reason}…). Expected {NAME}."
        ) from error
    return DiffusionModel(network, size=256, copy=False, graphs=True)


def download() -> Path:
    """Fetch the checkpoint into the user's cache. A file with the wrong hash is not kept."""
    with needing("pretrained", "The prior 'adm-imagenet'"):
        import pooch
    try:
        return Path(pooch.retrieve(URL, SHA256, NAME, pooch.os_cache("irkit"), progressbar=True))
    except (OSError, ValueError) as error:
        what = "arrived damaged" if isinstance(error, ValueError) else "could not be downloaded"
        raise FileNotFoundError(
            f"The ADM checkpoint {what}. Try again, or fetch {URL} yourself and give that file as "
            "the prior."
        ) from error
