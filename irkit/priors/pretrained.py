"""A pixel-space model from the diffusers library as a prior. It needs the ``pretrained`` extra."""

import re
from pathlib import Path

from irkit.io.files import PathLike, sha256
from irkit.priors.diffusion_model import DiffusionModel
from irkit.schedule import Schedule
from irkit.utils.checks import needing

# Older models have only the second, which diffusers reads with weights_only.
WEIGHTS = ("diffusion_pytorch_model.safetensors", "diffusion_pytorch_model.bin")


def load_diffusers(source: PathLike) -> DiffusionModel:
    """Load a model by its Hugging Face id or folder. Its files can hold only tensors."""
    with needing("pretrained", f"The prior '{source}'"):
        from diffusers import DDPMScheduler, UNet2DModel
        from huggingface_hub import snapshot_download

    folder = Path(source)
    if not folder.is_dir():
        try:
            for weights in WEIGHTS:
                wanted = ["*config.json", weights, f"unet/{weights}"]
                folder = Path(snapshot_download(str(source), allow_patterns=wanted))
                if any(folder.rglob(weights)):
                    break
        except (OSError, ValueError) as error:
            raise FileNotFoundError(
                f"There is no prior '{source}' on disk, and Hugging Face did not give one "
                f"({type(error).__name__}). Check the name, or download it and give its folder."
            ) from error
        for file in folder.rglob(weights):
            _check_download(file, source)
    unet_folder, scheduler_folder = (
        folder / part if (folder / part).is_dir() else folder for part in ("unet", "scheduler")
    )
    try:
        kind = UNet2DModel.load_config(unet_folder).get("_class_name")
        if kind != "UNet2DModel" or any((folder / part).is_dir() for part in ("vae", "vqvae")):
            raise ValueError(f"it is a latent model, or a {kind}")
        safe = (unet_folder / WEIGHTS[0]).exists()
        unet, report = UNet2DModel.from_pretrained(
            unet_folder, use_safetensors=safe, low_cpu_mem_usage=False, output_loading_info=True
        )
        if odd := sorted([*report["missing_keys"], *report["unexpected_keys"]]):
            raise ValueError(f"its weights and its config disagree on {odd[0]}")
        if unet.class_embedding is not None or unet.config.sample_size is None:
            raise ValueError("it needs class labels, or does not say its sample_size")
        # Without these, diffusers would quietly fill in the linear schedule.
        if not {"beta_schedule", "trained_betas"} & set(
            DDPMScheduler.load_config(scheduler_folder)
        ):
            raise ValueError("its scheduler has no betas, so it is another kind of diffusion")
        scheduler = DDPMScheduler.from_pretrained(scheduler_folder)
    except (OSError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise ValueError(
            f"Cannot use '{source}' as a prior: {reason}. Expected a pixel-space UNet2DModel with "
            "its weights and a scheduler."
        ) from error
    return DiffusionModel(
        unet,
        predicts=scheduler.config.prediction_type,
        schedule=Schedule(scheduler.betas),
        channels=unet.config.in_channels,
        size=unet.config.sample_size,
        copy=False,
        graphs=True,
    )


def _check_download(file: Path, source: PathLike) -> None:
    """The Hub's cache links each large file to a blob named by its SHA-256, but checks no hash.

    That blob may be a link in turn, to one that models share, which is named by another hash.
    """
    name = file.readlink().name if file.is_symlink() else ""
    if re.fullmatch("[0-9a-f]{64}", name) and sha256(file) != name:
        raise ValueError(
            f"The download {file} is damaged. Fetch it again in Python, with "
            f"huggingface_hub.snapshot_download({str(source)!r}, force_download=True)."
        )
