"""The study folder's layout and manifest. docs/study-folder.md describes them."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from sufo_core.analysis.perplexity import Perplexity
from sufo_core.corpus.focus import Focus
from sufo_core.corpus.settings import Model, Settings, Task
from sufo_core.errors import SufoError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
BEFORE = "before.parquet"  # in a corrected study, the earlier one's test predictions
PROGRESS = ".progress.json"  # while a run lasts
UP_TO_DATE = "The study is up to date"  # how `sufo run` ends, which the Studies page looks for
INPUTS, RUNS, COMPARISONS, CACHE = "inputs", "runs", "comparisons", "cache"
MAIN = "main"  # the variant that holds all of a task's reports
RANDOM, PRETRAINED, FINE_TUNED = STAGES = ("random weights", "pretrained", "fine-tuned")
RUN_COLUMNS = ["task", "model", "seed", "fold", "variant"]
HELD_OUT = "validation+test"
# The sets of reports for which the layer × epoch grid is kept. The first is the default.
VIEWS = {
    HELD_OUT: ("validation", "test"),
    "train": ("train",),
    "validation": ("validation",),
    "test": ("test",),
}

# Keys name folders, so a manifest from elsewhere must not be able to hold a path.
Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")]
PerplexityResult = Perplexity | Literal["no language-model head", "not measured"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunId(Record):
    task: str
    model: str
    seed: int
    fold: int
    variant: str = MAIN
    origin: Literal["sufo", "checkpoints", "features", "callback"] = "sufo"
    key: Key  # a hash of everything that shapes the run's results
    pretrained_key: Key  # the same for runs whose features at epoch 0 are the same

    def columns(self) -> dict[str, Any]:
        return self.model_dump(include=set(RUN_COLUMNS))


class RunRecord(Record):
    status: Literal["done", "collapsed", "diverged"]
    learning_rate: float | None = None
    epochs: list[int | float] = []  # of the grid's columns and the logits, from 0
    best_epoch: float | None = None
    explained: tuple[float, float] | None = None
    head: Literal["trained", "probe"] = "trained"  # what component probing went through
    perplexity: PerplexityResult = "not measured"
    seconds: float
    device: str
    model_revision: str | None = None
    versions: dict[str, str]


class Headway(Record):
    """How far a `sufo run` has come."""

    share: float = 0
    doing: str = "Reading the table and loading the models"
    seconds_left: float | None = None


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


class TaskRecord(Record):
    labels: list[str]
    split_scheme: Key
    passages: Key
    learned_terms: list[str] = []  # that most of its passages were chosen by
    evidence: Key | None = None

    def focus(self, task: Task) -> Focus:
        """The words that its finding stands near."""
        return Focus(tuple(self.learned_terms or task.focus), learned=bool(self.learned_terms))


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


def view_of(split: str) -> str:
    """The first view that holds a split."""
    return next(view for view, splits in VIEWS.items() if split in splits)


def comparison_path(folder: Path, key: str) -> Path:
    return folder / COMPARISONS / f"{key}.parquet"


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
