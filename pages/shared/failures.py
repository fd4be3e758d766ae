"""Keeps report text out of the log when something unforeseen goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sufo_core.errors import SufoError
from sufo_core.failures import cause


@contextmanager
def discreet(folder: Path | None = None) -> Iterator[None]:
    """Streamlit logs an exception's message, in which a library may quote its input."""
    try:
        yield
    except SufoError:
        raise
    except Exception as error:
        raise RuntimeError(cause(error, folder)).with_traceback(error.__traceback__) from None
