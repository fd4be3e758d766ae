"""The bulky things that spare later work, and that a user may delete."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from filelock import FileLock

from sufo_core.files import PARTIAL, new_file, write_atomically
from sufo_core.study.format import CACHE

FEATURES, WEIGHTS, RESUME = "features.npy", "weights.safetensors", "resume.npz"
RANDOM_FEATURES = "random.npy"  # needed only until a task's folds are probed


class Cache:
    """The entry of one run, or of one pretrained model on one set of texts."""

    def __init__(self, study_folder: Path, key: str) -> None:
        self._folder = study_folder / CACHE / key

    def path(self, name: str) -> Path:
        return self._folder / name

    def lock(self) -> AbstractContextManager[object]:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / ".lock")

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def load(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self._folder / name, mmap_mode="r", allow_pickle=False))

    def save(self, name: str, contents: np.ndarray | bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, bytes):
            write_atomically(self._folder / name, contents)
        else:
            with new_file(self._folder / name) as file:
                np.save(file, contents)

    def save_with(self, name: str, write: Callable[[Path], None]) -> None:
        """For a library that wants a path to write to."""
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / (PARTIAL + name)
        try:
            write(partial)
            partial.replace(self._folder / name)
        finally:
            partial.unlink(missing_ok=True)

    def save_bundle(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with new_file(self._folder / name) as file:
            np.savez(file, allow_pickle=False, **arrays)

    def bundle(self, name: str) -> dict[str, np.ndarray]:
        """Empty if it is missing or damaged: it can be worked out again."""
        try:
            with np.load(self._folder / name, allow_pickle=False) as stored:
                return dict(stored)
        except (FileNotFoundError, BadZipFile, ValueError, EOFError):
            return {}

    def array(self, name: str, work_out: Callable[[], np.ndarray]) -> np.ndarray:
        if not self.has(name):
            self.save(name, work_out())
        return self.load(name)

    def table(self, name: str, work_out: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if not self.has(name):
            self.save(name, work_out().to_parquet(index=False))
        return pd.read_parquet(self._folder / name)
