"""Low-rank adaptation (Hu et al., 2022), which trains small matrices beside frozen weights."""

import warnings
from importlib.util import find_spec
from typing import Any

from sufo_core.errors import SufoError, how_to_install


def require_peft() -> None:
    if not find_spec("peft"):
        raise SufoError(f"`lora` needs the package peft. {how_to_install('train')}")


def add_adapters(encoder: Any, rank: int) -> Any:
    """Changes the encoder in place. What it returns has `merge_and_unload`, which undoes that."""
    import peft

    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # which peft sets by itself for GPT-2
        return peft.get_peft_model(encoder, config)
