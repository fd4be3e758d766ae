"""Each task's column as the table has it, with the labels that the task leaves out."""

import pandas as pd

from sufo_core.corpus.reports import Corpus
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.renames import Renames, TableState, read_renames

CELLS = "cells"


def cells_table(corpus: Corpus) -> pd.DataFrame:
    """Rows (task, report_id, cell), for the study's inputs."""
    parts = (
        corpus.table[task.column].sort_index().reset_index(name="cell").assign(task=name)
        for name, task in corpus.settings.tasks.items()
    )
    return pd.concat(parts, ignore_index=True)[["task", "report_id", "cell"]]


@per_study
def cells(study: Study, task: str) -> dict[str, str]:
    """By report id. Empty in a study that was last run in format 1, which did not keep them."""
    try:
        return dict(study.input_table(CELLS, task)[["report_id", "cell"]].to_numpy())
    except FileNotFoundError:
        return {}


@per_study
def study_state(study: Study) -> TableState:
    tasks = study.settings.tasks
    typed = {name: cells(study, name) for name in tasks}
    return TableState(
        study.text_hashes,
        {name: task.column for name, task in tasks.items()},
        {name: _every_label(typed[name], study.labels(name)) for name in tasks},
        typed,
    )


@per_study
def renames_since(study: Study, revision: int) -> list[Renames]:
    return [read_renames(study.folder, own) for own in range(revision, study.manifest.revision)]


def corpus_state(corpus: Corpus) -> TableState:
    columns = {name: task.column for name, task in corpus.settings.tasks.items()}
    typed = {name: _by_id(corpus.table[column]) for name, column in columns.items()}
    return TableState(
        _by_id(corpus.reports["text_hash"]),
        columns,
        {name: _every_label(typed[name], _by_id(corpus.tasks[name].recorded)) for name in columns},
        typed,
    )


def _by_id(column: pd.Series) -> dict[str, str]:
    return dict(zip(column.index.tolist(), column.tolist(), strict=True))


def _every_label(typed: dict[str, str], used: dict[str, str]) -> dict[str, str]:
    return {one: " ".join(cell.split()) for one, cell in typed.items() if one not in used} | used
