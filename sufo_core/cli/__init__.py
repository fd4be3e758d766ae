"""The `sufo` command."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sufo_core.cli import actions
from sufo_core.cli.parser import build_parser
from sufo_core.errors import LossError, SufoError
from sufo_core.failures import cause

FAULT = 1
USER_MISTAKE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Piped on Windows, a stream has the local code page, which lacks most characters.
            stream.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        arguments.action(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SufoError, OSError) as error:
        advice = " To go on all the same, add --force." * isinstance(error, LossError)
        print(f"sufo: {error}{advice}", file=sys.stderr)
        return USER_MISTAKE
    except KeyboardInterrupt:
        print("\nsufo: stopped. The same command goes on from what is finished.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        folder = getattr(arguments, "out" if arguments.action is actions.run else "folder", None)
        said = cause(error, Path(folder) if folder else None)
        print(f"sufo: an unforeseen failure ({said})", file=sys.stderr)
        return FAULT
    return 0
