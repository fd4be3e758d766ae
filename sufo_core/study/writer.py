"""Writes a study folder, so that it opens whenever the writing stops."""

import shutil
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from sufo_core.errors import SufoError
from sufo_core.files import PARTIAL, make_private, new_folder, write_atomically
from sufo_core.study.format import (
    CACHE,
    COMPARISONS,
    INPUTS,
    MANIFEST,
    PROGRESS,
    RUNS,
    comparison_path,
)
from sufo_core.study.manifest import Manifest, read_manifest, write_manifest
from sufo_core.study.run import RunRecord

RUN_LOCK = ".run.lock"


def prepare(folder: Path) -> None:
    """Make the folder, unless it is a study already. Refuse one that holds anything else."""
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif folder.is_symlink() and not folder.exists():
        raise SufoError(f"{folder} is a link to {folder.readlink()}, which is gone or was moved.")
    elif not (folder / RUN_LOCK).exists():
        if folder.is_file() or any(folder.glob("[!.]*")):
            raise SufoError(f"{folder} is not empty and is not a study. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
    make_private(folder)


@contextmanager
def claim(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold the folder for one `sufo run`."""
    prepare(folder)
    try:
        lock = FileLock(folder / RUN_LOCK).acquire(blocking=wait)
    except Timeout:
        raise SufoError(f"Another sufo run is writing to {folder}. Wait for it to end.") from None
    with lock:
        (folder / PROGRESS).unlink(missing_ok=True)
        for partial in [*folder.glob(f"*/{PARTIAL}*"), *folder.glob(f"{CACHE}/*/{PARTIAL}*")]:
            if partial.is_file():
                partial.unlink()
            shutil.rmtree(partial, ignore_errors=True)
        yield


def write_inputs(folder: Path, manifest: Manifest, tables: Mapping[str, pd.DataFrame]) -> None:
    """Switch the study to these inputs, and delete the texts of earlier ones."""
    if not (folder / INPUTS / manifest.inputs).exists():
        with new_folder(folder / INPUTS / manifest.inputs) as partial:
            _write_tables(partial, tables)
    write_manifest(folder, manifest)
    keep_only(folder / INPUTS, {manifest.inputs})


def write_run(
    folder: Path,
    key: str,
    record: RunRecord,
    tables: Mapping[str, pd.DataFrame],
    arrays: Mapping[str, np.ndarray],
    grids: Mapping[str, np.ndarray],
) -> None:
    with new_folder(folder / RUNS / key) as partial:
        (partial / "run.json").write_text(record.model_dump_json(indent=1) + "\n", "utf-8")
        _write_tables(partial, tables)
        for name, array in arrays.items():
            np.save(partial / f"{name}.npy", array)
        for view, grid in grids.items():
            # Half precision is finer than any screen, once each axis of each cell has its scale.
            scale = np.maximum(np.abs(grid).max(axis=2, keepdims=True), np.float32(1e-30))
            np.savez(partial / f"grid-{view}.npz", points=(grid / scale).astype("f2"), scale=scale)


def write_comparison(folder: Path, key: str, table: pd.DataFrame) -> None:
    (folder / COMPARISONS).mkdir(exist_ok=True)
    write_atomically(
        comparison_path(folder, key), table.to_parquet(index=False, compression="zstd")
    )


def _write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")


def keep_only(folder: Path, keys: Set[str]) -> None:
    # Only what SUFO named: the folder may be a link to a disk that holds other things.
    for entry in folder.glob("[0-9a-f]" * 16):
        if entry.name not in keys:
            shutil.rmtree(entry)
