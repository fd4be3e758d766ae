"""What is said of an unforeseen failure, whose message may quote a report."""

import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from sufo_core.errors import SufoError
from sufo_core.files import write_atomically

LAST_FAILURE = "last-failure.txt"
DEBUG_VARIABLE = "SUFO_DEBUG"


def cause(error: BaseException, folder: Path | None = None) -> str:
    """A few words that are safe in a log.

    The whole traceback goes where the reports may be anyway: to the owner's own terminal, and to
    a private file in the study `folder`.
    """
    if isinstance(error, SufoError):
        return str(error)
    name, whole = type(error).__name__, "".join(traceback.format_exception(error))
    if sys.stderr.isatty() or os.environ.get(DEBUG_VARIABLE) == "1":
        print(whole, file=sys.stderr)
    if folder is not None:
        with suppress(OSError):
            write_atomically(folder / LAST_FAILURE, whole.encode(errors="replace"))
            return f"{name}; the details are in {folder / LAST_FAILURE}"
    return f"{name}; set {DEBUG_VARIABLE}=1 to see the details, which may quote a report"
