"""Moved to sufo_core.analyses."""  # SHIM

from sufo_core.analyses import correction
from sufo_core.analyses import review as team

__all__ = ["correction", "team"]
