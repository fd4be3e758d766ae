"""AdamW, with a learning rate that may fall from layer to layer."""

from collections import defaultdict
from typing import Any

import torch
from torch import nn

from sufo_core.config.training import Training

# Wider encoders need smaller steps: 1e-4 at width 384, 5e-5 at 768.
LEARNING_RATE_TIMES_WIDTH = 0.0384
MAX_DEFAULT_LEARNING_RATE = 3e-4
LORA_FACTOR = 5  # Adapters start at zero, and need larger steps.


def top_learning_rate(settings: Training, width: int, *, lora: bool = False) -> float:
    by_width = min(LEARNING_RATE_TIMES_WIDTH / width, MAX_DEFAULT_LEARNING_RATE)
    return settings.learning_rate or by_width * (LORA_FACTOR if lora else 1)


def layer_stack(encoder: Any) -> list[nn.Module]:
    """The encoder's layers from the bottom, or none where they share their weights."""
    depth = encoder.config.num_hidden_layers
    stacks = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next((list(stack) for stack in stacks if len(stack) == depth), [])


def trainable(model: nn.Module) -> dict[str, nn.Parameter]:
    return {name: own for name, own in model.named_parameters() if own.requires_grad}


def make_optimizer(model: nn.Module, encoder: Any, settings: Training) -> torch.optim.AdamW:
    """The head and the last layer take the full rate; the embeddings lie below the first."""
    layers = layer_stack(encoder)
    steps_down = {
        parameter: steps
        for steps, layer in enumerate(reversed(layers))
        for parameter in layer.parameters()
    }
    groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    top = top_learning_rate(settings, encoder.config.hidden_size)
    for name, parameter in trainable(model).items():
        steps = steps_down.get(parameter, len(layers) if "emb" in name else 0)
        is_bias_or_norm = parameter.ndim <= 1
        decay = 0.0 if is_bias_or_norm else settings.weight_decay
        groups[top * settings.layer_decay**steps, decay].append(parameter)
    device = next(model.parameters()).device
    on_gpu = device.type == "cuda"
    return torch.optim.AdamW(
        [
            # A recorded step can read a changing rate only from the GPU's own memory.
            {"params": own, "lr": torch.tensor(rate, device=device) if on_gpu else rate}
            | {"full_rate": rate, "weight_decay": decay}
            for (rate, decay), own in groups.items()
        ],
        eps=settings.epsilon,
        fused=True,
        capturable=on_gpu,
    )


def follow_schedule(optimizer: torch.optim.AdamW, step: int, steps: int, warmup: float) -> None:
    """Set the rates for a step, counted from 0: they rise in a line, then fall in one."""
    rising = int(warmup * steps)
    share = step / rising if step < rising else (steps - step) / (steps - rising)
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(share * group["full_rate"])
        else:
            group["lr"] = share * group["full_rate"]
