"""The study being served, read anew only when `sufo run` has changed it."""

from functools import lru_cache
from pathlib import Path

from sufo_core.files import make_private
from sufo_core.launch import served_study
from sufo_core.study.format import COMPARISONS, MANIFEST, RUNS
from sufo_core.study.reader import Study


def current_study() -> Study:
    folder = served_study()
    changing = (folder / MANIFEST, folder / RUNS, folder / COMPARISONS)
    return _read(folder, tuple(path.stat().st_mtime_ns for path in changing if path.exists()))


@lru_cache(maxsize=1)
def _read(folder: Path, _modified: tuple[int, ...]) -> Study:
    study = Study(folder)
    make_private(folder)
    return study
