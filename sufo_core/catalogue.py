"""Moved."""  # SHIM

from sufo_core.analyses.registry import TABLES, tables_of

__all__ = ["TABLES", "tables_of"]
