"""Writes that appear whole or not at all, private to their owner."""

import codecs
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sufo_core.errors import SufoError

PARTIAL = ".partial-"


def make_private(folder: Path) -> None:
    """Copying and unpacking lose a folder's permissions. Only its owner can set them again."""
    if (mode := folder.stat().st_mode) & 0o077:
        with suppress(OSError):
            folder.chmod(mode & 0o700)


def require_writable(path: Path, kind: str, is_earlier: Callable[[Path], bool]) -> None:
    """An output may replace an earlier one of its kind, but no other file."""
    if not path.parent.is_dir():
        raise SufoError(f"Cannot write {path}: its folder does not exist.")
    if path.exists() and path.stat().st_size and not is_earlier(path):
        raise SufoError(
            f"{path} exists and is not an earlier {kind}, or has been edited since. Choose "
            "another name, or delete it."
        )


def opens_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(4096).removeprefix(codecs.BOM_UTF8)))


def write_atomically(path: Path, data: bytes) -> None:
    with new_file(path) as file:
        file.write(data)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a scratch file that takes the name `path` once the block has filled it."""
    with new_path(path) as partial, partial.open("wb") as file:
        yield file


@contextmanager
def new_path(path: Path) -> Iterator[Path]:
    """The same, for a library that wants a path to write to."""
    handle, name = tempfile.mkstemp(prefix=PARTIAL, dir=path.parent)
    os.close(handle)
    partial = Path(name)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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


def link_folder(link: Path, target: Path) -> None:
    """Give a folder a second name. Deleting that name leaves the folder."""
    if sys.platform == "win32":  # where a symbolic link needs an administrator
        import _winapi

        _winapi.CreateJunction(str(target.resolve()), str(link))
    else:
        link.symlink_to(os.path.relpath(target.resolve(), link.parent.resolve()))
