"""Choosing the device, and the precision that the network runs in."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from irkit.utils.checks import choice

PRECISIONS = ("auto", "float32", "bfloat16")
_lock, _users, _reset = threading.Lock(), 0, ExitStack()


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """Return ``device`` if it exists; by default a CUDA GPU that works, else the CPU."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cuda" and (reason := _unsupported(torch.device(device))):
            warnings.warn(f"Using the CPU, because {reason}.", stacklevel=1)
            device = "cpu"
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
    if chosen.type == "cuda" and (reason := _unsupported(chosen)):
        raise ValueError(f"Cannot use '{device}', because {reason}. Use device='cpu'.")
    return chosen


@cache
def _unsupported(gpu: torch.device) -> str | None:
    """Why PyTorch cannot run on ``gpu``, if it cannot. ``is_available`` does not look at that."""
    builds = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own takes a dozen lines.
        major, minor = torch.cuda.get_device_capability(gpu)
    for kind, built in builds:
        # A binary runs on later GPUs of its own generation, and PTX on all later ones.
        if int(built) <= 10 * major + minor and (kind == "compute" or int(built) // 10 == major):
            return None
    if not builds:  # ROCm names its GPUs otherwise.
        return None
    return (
        f"this build of PyTorch has no kernels for a GPU of compute capability {major}.{minor} "
        "(pytorch.org lists other builds)"
    )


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
    global _users
    # All threads share PyTorch's switches, so the first one in sets them, and the last resets them.
    with _lock:
        if _users == 0:
            _reset.enter_context(_without_tf32())
        _users += 1
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _reset.close()


@contextmanager
def _without_tf32() -> Iterator[None]:
    backends: Any = torch.backends
    switches = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul
    before = [switch.fp32_precision for switch in switches]
    inherited = backends.fp32_precision
    try:
        backends.cudnn.allow_tf32 = False  # Reading this older flag fails unless it agrees.
        for switch in switches:
            switch.fp32_precision = "ieee"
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
