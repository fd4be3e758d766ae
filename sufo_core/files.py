"""Writes that appear whole or not at all, private to their owner."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sufo_core.errors import SufoError

PARTIAL = ".partial-"


def require_writable(path: Path, kind: str, suffix: str, opening: bytes) -> None:
    """An output may replace an earlier one, known by its `opening`, but no other file."""
    if path.suffix.lower() != suffix:
        name = suffix[1:].upper()
        raise SufoError(
            f"Cannot write {path.name}: the {kind} is {name}, so end its name in {suffix}."
        )
    if not path.parent.is_dir():
        raise SufoError(f"Cannot write {path}: its folder does not exist.")
    if path.exists():
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(codecs.BOM_UTF8)
        if start and not start.startswith(opening):
            raise SufoError(f"{path} exists and is not an earlier {kind}. Choose another name.")


def write_atomically(path: Path, data: bytes) -> None:
    with new_file(path) as file:
        file.write(data)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a scratch file that takes the name `path` once the block has filled it."""
    handle, partial = tempfile.mkstemp(prefix=PARTIAL, dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that takes the name `path` once the block has filled it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=path.parent))
    try:
        yield partial
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
