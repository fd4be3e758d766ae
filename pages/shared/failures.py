"""Keeps report text out of the log when something unforeseen goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from sufo_core.errors import SufoError


@contextmanager
def discreet() -> Iterator[None]:
    """Streamlit logs an exception's message, in which a library may quote its input."""
    try:
        yield
    except SufoError:
        raise
    except Exception as error:
        withheld = RuntimeError(f"{type(error).__name__}; its message is withheld")
        raise withheld.with_traceback(error.__traceback__) from None
