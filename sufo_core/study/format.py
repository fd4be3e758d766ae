"""The study folder's layout and manifest. docs/study-folder.md describes them."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from sufo_core.corpus.study_file import Settings
from sufo_core.errors import SufoError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
INPUTS, RUNS, CACHE = "inputs", "runs", "cache"
RUN_COLUMNS = ["task", "model", "seed", "fold", "variant"]
# The sets of reports for which the layer × epoch grid is kept. The first is the default.
VIEWS = {
    "validation+test": ("validation", "test"),
    "train": ("train",),
    "validation": ("validation",),
    "test": ("test",),
}

# Keys name folders, so a manifest from elsewhere must not be able to hold a path.
Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunId(Record):
    task: str
    model: str
    seed: int
    fold: int
    variant: str = "main"
    key: Key  # a hash of everything that shapes the run's results

    def columns(self) -> dict[str, Any]:
        return self.model_dump(include=set(RUN_COLUMNS))


class RunRecord(Record):
    status: Literal["done", "collapsed", "diverged"]
    learning_rate: float
    best_epoch: float | None = None
    explained: tuple[float, float] | None = None
    seconds: float
    device: str
    model_revision: str | None
    versions: dict[str, str]


class TaskRecord(Record):
    labels: list[str]
    split_scheme: Key
    passages: Key


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    sufo_version: str
    settings: Settings
    data_hash: Key
    inputs: Key
    tasks: dict[str, TaskRecord]
    runs: list[RunId]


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
