"""The manifest: what a study is, and the runs that it plans."""

import json
import secrets
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field, ValidationError

from sufo_core.config.models import Model
from sufo_core.config.settings import Settings
from sufo_core.errors import SufoError
from sufo_core.files import write_atomically
from sufo_core.hashing import digest
from sufo_core.study.format import MANIFEST, Key, Record
from sufo_core.study.run import RunId
from sufo_core.study.task import TaskRecord

FORMAT_VERSION = 2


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
    first_format: int = FORMAT_VERSION  # that the study was made in
    id: Key = Field(default_factory=lambda: secrets.token_hex(8))
    revision: int = 0  # how often its reports, labels or tasks have been renamed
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
        return Manifest.model_validate(_migrated(stored, folder))
    except (FileNotFoundError, NotADirectoryError):
        raise SufoError(
            f"{folder} is not a study folder. Make one with: sufo run STUDY.toml --out FOLDER"
        ) from None
    except (ValueError, KeyError, TypeError, ValidationError):
        raise SufoError(f"{folder / MANIFEST} is damaged, or is not a study's.") from None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    text = manifest.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json(indent=1)
    with _lock(folder):
        write_atomically(folder / MANIFEST, text.encode() + b"\n")


def lasting_id(folder: Path) -> str:
    """The study's id, for a file that will hold it. A manifest of format 1 is given it first."""
    if (manifest := read_manifest(folder)).format_version < FORMAT_VERSION:
        with _lock(folder):
            write_manifest(folder, manifest := read_manifest(folder))
    return manifest.id


def _migrated(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Reading changes nothing, so until the first write every reader works out the same id."""
    if stored["format_version"] > 1:
        return stored
    return stored | {"first_format": 1, "id": digest(str(folder.resolve()), stored["data_hash"])}


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.resolve() / ".manifest.lock", is_singleton=True)
