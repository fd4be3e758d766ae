"""The study folder's layout. docs/administrator/study-folder.md describes it."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

MANIFEST = "manifest.json"
BEFORE = "before.parquet"  # the test predictions from before the latest corrections
RENAMES = "renames"  # a file for each revision
EXPORTS = "exports.txt"  # the hash of each file that was exported
PROGRESS = ".progress.json"  # while a run lasts
INPUTS, RUNS, COMPARISONS, CACHE = "inputs", "runs", "comparisons", "cache"
MODELS, BATCHES = "models", "batches"  # fine-tuned weights; new reports that they labelled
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


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


def view_of(split: str) -> str:
    """The first view that holds a split."""
    return next(view for view, splits in VIEWS.items() if split in splits)


def comparison_path(folder: Path, key: str) -> Path:
    return folder / COMPARISONS / f"{key}.parquet"
