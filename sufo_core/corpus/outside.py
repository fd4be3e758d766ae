"""Finds the files of fine-tuning that was done elsewhere, and matches them to a task."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sufo_core.config.models import Trained
from sufo_core.config.study_file import locate
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.reports import Corpus
from sufo_core.errors import SufoError


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    step: int
    epoch: float


def require_given_splits(corpus: Corpus, task: str, model: str) -> None:
    """Splits of our own making would test the model on reports that it was trained on."""
    reports = corpus.reports.loc[corpus.tasks[task].labels.index]
    if "split" not in reports or "validation" not in set(reports["split"]):
        raise SufoError(
            f"Model {model} is trained outside SUFO, so the table must say which reports it saw. "
            "Give data.split or data.files, with train, validation and test reports."
        )


def outside_paths(model: str, trained: Trained, study_file: Path) -> list[Path]:
    """One folder of checkpoints, or one file of features, for each run."""
    paths = [locate(typed, study_file) for typed in trained.checkpoints or trained.features]
    for path in paths:
        if trained.checkpoints:
            find_checkpoints(path)
        elif not path.is_file():
            raise SufoError(f"Model {model}: there is no file of features at {path}.")
    return paths


def find_checkpoints(folder: Path) -> list[Checkpoint]:
    """A Trainer's checkpoints in the order of training, or else the one model in the folder."""
    saved = [config.parent for config in folder.glob("checkpoint-*/config.json")]
    if not saved and not (folder / "config.json").is_file():
        raise SufoError(f"{folder} holds no checkpoint-N folder with a model, and no config.json.")
    if not saved and not (folder / "trainer_state.json").is_file():
        return [Checkpoint(folder, 1, 1)]
    return sorted(map(_checkpoint, saved or [folder]), key=lambda checkpoint: checkpoint.step)


def output_order(model: str, outputs: Sequence[str], names: Sequence[str]) -> list[int]:
    """For each of a task's labels, which of a head's named outputs stands for it.

    Other outputs are passed over: a task leaves out its rare and its excluded labels.
    """
    keys = [label_key(output) for output in outputs]
    wanted = [label_key(name) for name in names]
    if keys == [f"label_{index}" for index in range(len(keys))] and not set(wanted) <= set(keys):
        # Outputs that nobody named can only stand for labels that are their own numbers.
        keys = [str(index) for index in range(len(keys))]
    if any(keys.count(key) != 1 for key in wanted):
        raise SufoError(
            f"Model {model}: its outputs ({', '.join(outputs) or 'unnamed'}) do not name the "
            f"task's labels ({', '.join(names)}). Give `labels`: each output's label, in order."
        )
    return [keys.index(key) for key in wanted]


def _checkpoint(folder: Path) -> Checkpoint:
    try:
        state = json.loads((folder / "trainer_state.json").read_bytes())
        return Checkpoint(folder, int(state["global_step"]), float(state["epoch"]))
    except (OSError, ValueError, KeyError, TypeError):
        raise SufoError(
            f"{folder} has no readable trainer_state.json, so its epoch is unknown."
        ) from None
