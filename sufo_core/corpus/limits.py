"""The most that a study may hold. docs/researcher/tables.md states these."""

from sufo_core.errors import SufoError

MAX_ROWS = 200_000
MAX_CELLS = 20_000_000  # of one sheet, from its first cell to its last
MAX_REPORT_CHARACTERS = 1_000_000
MAX_LABELS = 100
HEADER_WITHIN_ROWS = 50
MAX_MEBIBYTES = 512  # of a table as it is stored and unpacked, or of a folder's texts


def require_size(name: str, size: int) -> None:
    if size > MAX_MEBIBYTES * 2**20:
        raise SufoError(f"{name} is over the limit of {MAX_MEBIBYTES} MiB.")


def require_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise SufoError(f"{name} is over the limit of {MAX_ROWS:,} rows.")
