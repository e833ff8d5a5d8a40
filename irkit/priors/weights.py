"""The file that ``irkit train`` writes: weights with the network's own configuration."""

from typing import Any

import torch

from irkit.io.files import PathLike
from irkit.io.storage import Format
from irkit.priors.unet import UNet

PRIOR = Format("prior", version=1)


def save_network(network: UNet, path: PathLike, training: dict[str, Any]) -> None:
    """Store ``network`` in float16, with a record of its ``training``."""
    weights = {name: weight.half() for name, weight in network.state_dict().items()}
    PRIOR.save(path, weights, {"network": network.config, "training": training})


def load_network(path: PathLike) -> UNet:
    """Rebuild the network stored at ``path``, in float32."""
    weights, settings = PRIOR.load(path)
    try:
        with torch.device("meta"):  # No random weights are drawn only to be replaced.
            network = UNet(**settings["network"])
        network.load_state_dict({name: w.float() for name, w in weights.items()}, assign=True)
    except (KeyError, TypeError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise ValueError(
            f"The weights in {path} do not fit the network it describes ({reason}). "
            "Use a file as irkit train wrote it."
        ) from error
    return network.requires_grad_(False)
