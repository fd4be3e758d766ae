"""The quickest way that each processor has to multiply matrices."""

from typing import Any

import torch
from torch import Tensor, nn

# Narrower products are over before the faster routines have paid for their start.
SMALLEST_WIDTH, FEWEST_ROWS = 256, 64
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


def has_bfloat16(device: str) -> bool:
    """In its own circuits: emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and HAS_AVX512 and bool(torch.cpu.get_capabilities()["avx512_bf16"])


def mixed_precision(model: Any) -> torch.autocast:
    """For gradients, which need less precision than features do."""
    device = model.device.type
    pays = device == "cuda" or model.config.hidden_size >= SMALLEST_WIDTH
    # A recorded step cannot hold on to cached casts.
    return torch.autocast(
        device, torch.bfloat16, enabled=pays and has_bfloat16(device), cache_enabled=False
    )


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """On AMD's processors, torch's float32 product leaves AVX-512 unused."""
    width = weight.shape[1]
    is_large = width >= SMALLEST_WIDTH and rows.numel() >= FEWEST_ROWS * width
    if not (rows.is_cpu and HAS_AVX512 and is_large) or torch.is_autocast_enabled("cpu"):
        return nn.functional.linear(rows, weight, bias)
    # The same product as a convolution, which another library carries out.
    image = rows.reshape(1, -1, 1, width).permute(0, 3, 1, 2)
    found = torch.mkldnn_convolution(
        image, weight[:, :, None, None], bias, (0, 0), (1, 1), (1, 1), 1
    )
    return found.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], -1)


class FastLinear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias)


def with_fast_matmul(model: nn.Module) -> Any:
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = FastLinear
    return model
