"""Picks the processor to train on."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import threadpool_limits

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
    if asked == "auto" and available[0] == "cpu":
        _note_unused_gpu()
    return available[0] if asked == "auto" else asked


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """For torch's and numpy's work, so that runs side by side keep to their own cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Apple's MPS raises a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


@cache
def _note_unused_gpu() -> None:
    if shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ:
        cause = "cannot work with its driver" if torch.version.cuda else "is built without CUDA"
        print(
            f"This computer has NVIDIA's driver, but the installed torch {cause}, so the CPU is "
            "used. A GPU would be far faster.",
            file=sys.stderr,
        )


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them, which a cluster's scheduler may have narrowed."""
    pick_device("cuda")
    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else list(map(str, range(count)))
