"""Choosing the device, and the precision that the network runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from irkit.checks import choice

PRECISIONS = ("auto", "float32", "bfloat16")
prefer_gpu = True  # The book turns this off while it uses the bundled prior.


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """Return ``device`` if it exists; by default a CUDA GPU where there is one, else the CPU."""
    if device is None:
        device = "cuda" if prefer_gpu and torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
    except RuntimeError:
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"Unknown device '{device}'. Use 'cpu', 'cuda' or 'cuda:N'.")
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"Device '{device}' was asked for, but PyTorch sees {torch.cuda.device_count()} GPUs. "
            "Use device='cpu' (--device cpu), or leave the choice to irkit."
        )
    return chosen


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def use_bfloat16(precision: str, device: torch.device) -> bool:
    """Whether the network should run in bfloat16 under the setting ``precision``."""
    choice("precision", precision, PRECISIONS)
    return has_bfloat16(device) if precision == "auto" else precision == "bfloat16"


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Keep float32 in float32, whatever the caller has set. By default cuDNN rounds to TF32."""
    backends: Any = torch.backends
    switches = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul
    before = [switch.fp32_precision for switch in switches]
    inherited = backends.fp32_precision
    try:
        backends.cudnn.allow_tf32 = False  # Reading this older flag fails unless it agrees.
        for switch in switches:
            switch.fp32_precision = "ieee"
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        backends.cudnn.allow_tf32 = before[0] == "tf32"
        for switch, setting in zip(switches, before, strict=True):
            switch.fp32_precision = "none" if setting == inherited else setting


@contextmanager
def network_precision(device: torch.device, *, bfloat16: bool) -> Iterator[None]:
    """Run a network in bfloat16, or else exactly."""
    with exact_arithmetic(), torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        yield
