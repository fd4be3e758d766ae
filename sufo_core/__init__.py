"""SUFO: what a transformer learned from clinical text, and the reports that confuse it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sufo_core.errors import SufoError

if TYPE_CHECKING:
    from sufo_core.api import (
        audit,
        check,
        correct,
        export,
        fetch,
        init,
        predict,
        preview,
        report,
        restore,
        run,
        save_model,
        show,
        tables,
        trainer_callback,
    )

__all__ = [
    "SufoError",
    "audit",
    "check",
    "correct",
    "export",
    "fetch",
    "init",
    "predict",
    "preview",
    "report",
    "restore",
    "run",
    "save_model",
    "show",
    "tables",
    "trainer_callback",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `sufo --help` does not wait for pandas.
    if name in __all__:
        return getattr(import_module("sufo_core.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
