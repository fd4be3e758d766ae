"""The bulky things that spare later work, and that a user may delete."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from filelock import FileLock

from sufo_core.files import new_file, new_path
from sufo_core.study.format import CACHE, MODELS
from sufo_core.study.run import RunId
from sufo_core.study.writer import keep_only

FEATURES, RESUME = "features.npy", "resume.npz"
HEAD, POOLS = "head.npz", "pools-{}.npy"
RANDOM_FEATURES = "random.npy"  # needed only until a task's folds are probed


class Cache:
    """The entry of one run, or of one pretrained model on one set of texts."""

    def __init__(self, study_folder: Path, key: str) -> None:
        self._folder = study_folder / CACHE / key

    def path(self, name: str) -> Path:
        return self._folder / name

    def lock(self) -> AbstractContextManager[object]:
        return FileLock(self._place(".lock"))

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def load(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self._folder / name, mmap_mode="r", allow_pickle=False))

    def save(self, name: str, array: np.ndarray) -> None:
        with new_file(self._place(name)) as file:
            np.save(file, array)

    def save_with(self, name: str, write: Callable[[Path], None]) -> None:
        """For a library that wants a path to write to."""
        with new_path(self._place(name)) as partial:
            write(partial)

    def save_bundle(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        with new_file(self._place(name)) as file:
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
            with FileLock(self._place(f".{name}.lock")):  # Another seed may be at it.
                if not self.has(name):
                    self.save(name, work_out())
        return self.load(name)

    def table(self, name: str, work_out: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if self.has(name):
            return pd.read_parquet(self._folder / name)
        table = work_out()
        with suppress(OSError):  # A study that is only being read may be read-only.
            self.save_with(name, lambda path: table.to_parquet(path, index=False))
        return table

    def _place(self, name: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / name


def prune(study_folder: Path, runs: Sequence[RunId]) -> None:
    """Keep only what these runs can use again."""
    keep_only(study_folder / CACHE, {key for run in runs for key in (run.key, run.pretrained_key)})
    keep_only(study_folder / MODELS, {run.key for run in runs})
    for run in runs:
        Cache(study_folder, run.pretrained_key).path(RANDOM_FEATURES).unlink(missing_ok=True)
