"""The old name of `matmul`."""

from sufo_core.training.matmul import mixed_precision

__all__ = ["mixed_precision"]
