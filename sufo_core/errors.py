"""The errors that users are meant to read."""

import os
import sys
from collections.abc import Iterable
from difflib import get_close_matches


class SufoError(Exception):
    """A problem that the user can mend. The message never quotes a report."""


class LossError(SufoError):
    """Going on would lose finished work, so it takes the user's word."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or nothing."""
    nearest = get_close_matches(typed, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def some(items: Iterable[str], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def how_to_install(extra: str) -> str:
    """A sentence that installs into the Python that is running, however that was started."""
    if starter := os.environ.get("SUFO_COMMAND"):
        return f"Run: {starter} install --{extra}"
    return f'In SUFO\'s folder, run: "{sys.executable}" -m pip install ".[{extra}]"'
