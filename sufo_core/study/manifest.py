"""The manifest: what a study is, and the runs that it plans."""

import json
from pathlib import Path

from pydantic import ValidationError

from sufo_core.config.models import Model
from sufo_core.config.settings import Settings
from sufo_core.errors import SufoError
from sufo_core.study.format import MANIFEST, Key, Record
from sufo_core.study.run import RunId
from sufo_core.study.task import TaskRecord

FORMAT_VERSION = 1


class BaselineId(Record):
    task: str
    fold: int
    variant: str
    key: Key


class PairId(Record):
    """Two models' runs on the same reports, by their places in the manifest's list."""

    runs: tuple[int, int]
    key: Key


class Recording(Record):
    """A run from a Trainer's callback. It counts while its task's reports stay as they were."""

    run: RunId
    model: Model
    reports_key: Key


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    sufo_version: str
    settings: Settings
    data_hash: Key
    inputs: Key
    tasks: dict[str, TaskRecord]
    runs: list[RunId]
    baselines: list[BaselineId]
    pairs: list[PairId]
    recordings: list[Recording]


def read_manifest(folder: Path) -> Manifest:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise SufoError(f"{folder} was written by a newer SUFO. Upgrade SUFO to open it.")
        return Manifest.model_validate(stored)
    except (FileNotFoundError, NotADirectoryError):
        raise SufoError(
            f"{folder} is not a study folder. Make one with: sufo run STUDY.toml --out FOLDER"
        ) from None
    except (ValueError, KeyError, TypeError, ValidationError):
        raise SufoError(f"{folder / MANIFEST} is damaged, or is not a study's.") from None
