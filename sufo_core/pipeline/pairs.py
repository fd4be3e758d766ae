"""Moved."""  # SHIM

from sufo_core.stats.decoding import analysed_rows

__all__ = ["analysed_rows"]
