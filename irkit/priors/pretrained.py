"""A pixel-space model from the diffusers library as a prior. It needs the ``pretrained`` extra."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from irkit.checks import needing
from irkit.files import PathLike
from irkit.hardware import network_precision, use_bfloat16
from irkit.operators.matrix import Space
from irkit.priors.base import Prior
from irkit.schedule import Level, Schedule

# Pixels in one pass through the network, which bounds memory.
PIXELS = {"cpu": 2**13, "cuda": 2**21}


class DiffusersPrior(Prior):
    """A ``UNet2DModel`` with its own size, channels, schedule and kind of prediction."""

    def __init__(
        self, unet: Any, schedule: Schedule, predicts: str, *, bfloat16: bool = False
    ) -> None:
        if predicts not in ("epsilon", "sample", "v_prediction"):
            raise ValueError(f"The model predicts '{predicts}'. Expected noise, image or velocity.")
        self.unet, self.schedule, self.predicts, self.bfloat16 = unet, schedule, predicts, bfloat16
        size = unet.config.sample_size
        self.size = (size, size) if isinstance(size, int) else size and tuple(size)
        self.channels, self.device = unet.config.in_channels, unet.device
        a, b = schedule.scales(torch.arange(len(schedule)))
        self.log_sigmas = (b / a).log().to(self.device)

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        return self._noise(x_t, level.t, level.a, level.b)

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        sigma = torch.as_tensor(sigma, dtype=x.dtype, device=x.device).reshape(-1, 1, 1, 1)
        t = (sigma.log() - self.log_sigmas).abs().argmin(-1)  # The nearest time that was trained.
        a = (1 + sigma**2).rsqrt()
        return x - sigma * self._noise(a * x, t, a, a * sigma)

    def prepared(self, space: Space, precision: str = "auto") -> "DiffusersPrior":
        bfloat16 = use_bfloat16(precision, space.device) and space.dtype == torch.float32
        unet = copy.deepcopy(self.unet)
        torch.nn.Module.to(unet, space.device, space.dtype)  # diffusers' own `to` warns of casts.
        unet.to(memory_format=torch.channels_last)
        return DiffusersPrior(unet, self.schedule, self.predicts, bfloat16=bfloat16)

    def _noise(self, x_t: Tensor, t: Tensor, a: Tensor, b: Tensor) -> Tensor:
        count = max(1, PIXELS[x_t.device.type] // (x_t.shape[-2] * x_t.shape[-1]))
        parts = zip(x_t.split(count), t.flatten().expand(len(x_t)).split(count), strict=True)
        with network_precision(x_t.device, bfloat16=self.bfloat16):
            output = torch.cat([self.unet(*part).sample for part in parts])
        # Further channels hold a learnt variance, which no method here uses.
        output = output[:, : self.channels].to(x_t.dtype).contiguous()
        if self.predicts == "sample":
            return (x_t - a * output) / b
        return a * output + b * x_t if self.predicts == "v_prediction" else output


def load_diffusers(source: PathLike) -> DiffusersPrior:
    """Load a model by its Hugging Face id or folder. Only safetensors weights are read."""
    with needing("pretrained", f"The prior '{source}'"):
        from diffusers import DDPMScheduler, UNet2DModel
        from huggingface_hub import snapshot_download

    folder = Path(source)
    if not folder.is_dir():
        weights = "diffusion_pytorch_model.safetensors"
        wanted = ["*config.json", weights, f"unet/{weights}"]
        try:
            folder = Path(snapshot_download(str(source), allow_patterns=wanted))
        except (OSError, ValueError) as error:
            raise FileNotFoundError(
                f"There is no prior '{source}' on disk, and Hugging Face did not give one "
                f"({type(error).__name__}). Check the name, or download it and give its folder."
            ) from error
    unet_folder, scheduler_folder = (
        folder / part if (folder / part).is_dir() else folder for part in ("unet", "scheduler")
    )
    try:
        kind = UNet2DModel.load_config(unet_folder).get("_class_name")
        if kind != "UNet2DModel" or any((folder / part).is_dir() for part in ("vae", "vqvae")):
            raise ValueError(f"it is a latent model, or a {kind}")
        unet, report = UNet2DModel.from_pretrained(
            unet_folder, use_safetensors=True, low_cpu_mem_usage=False, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {sorted(report['missing_keys'])[0]}")
        scheduler = DDPMScheduler.from_pretrained(scheduler_folder)
    except (OSError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise ValueError(
            f"Cannot use '{source}' as a prior: {reason}. Expected a pixel-space UNet2DModel with "
            "safetensors weights and a scheduler."
        ) from error
    schedule, predicts = Schedule(scheduler.betas), scheduler.config.prediction_type
    return DiffusersPrior(unet.requires_grad_(False), schedule, predicts)
