"""Picks the processor to train on."""

import os

import torch

from sufo_core.errors import SufoError


def pick_device(asked: str = "auto") -> str:
    """CUDA, else Apple's MPS, else the CPU; or the one asked for."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    available = [name for name, found in present.items() if found]
    if asked != "auto" and asked not in available:
        raise SufoError(f"No {asked} device here. This machine has: {', '.join(available)}.")
    return available[0] if asked == "auto" else asked


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them, which a cluster's scheduler may have narrowed."""
    pick_device("cuda")
    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else list(map(str, range(count)))
