"""The public functions: the command line's steps, from Python. docs/python-api.md has examples."""

import sys
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd

from sufo_core.corpus.checks import Check, check_corpus
from sufo_core.corpus.reports import read_corpus
from sufo_core.errors import SufoError, did_you_mean
from sufo_core.review import queue, verdicts
from sufo_core.review.export import annotated_table, write_export
from sufo_core.study import tables as results
from sufo_core.study.reader import Study

Location = str | PathLike[str]

TABLES: dict[str, Callable[[Study], pd.DataFrame]] = {
    table.__name__: table
    for table in (
        results.summary,
        results.scores,
        results.label_scores,
        results.history,
        results.predictions,
        results.rsa,
        results.separation,
        results.onset,
        results.rectangles,
        results.outliers,
        queue.queue,
        verdicts.verdicts,
        verdicts.progress,
        verdicts.hard_outliers,
        results.left_out,
        results.splits,
        results.passages,
        results.runs,
    )
}


def check(study_file: Location) -> Check:
    """Read and check a study's data, without training."""
    return check_corpus(read_corpus(Path(study_file)))


def run(
    study_file: Location, out: Location, *, device: str = "auto", progress: bool = True
) -> Path:
    """Train and analyse whatever the study folder `out` still lacks, and return the folder."""
    from sufo_core.pipeline.run import run_study

    corpus = read_corpus(Path(study_file))
    checked = check_corpus(corpus)
    if progress:
        print(checked, end="\n\n", file=sys.stderr)
    run_study(corpus, Path(out), device=device, progress=progress)
    return Path(out)


def tables(folder: Location) -> list[str]:
    """The names of a study's result tables."""
    Study(Path(folder))
    return list(TABLES)


def show(folder: Location, table: str) -> pd.DataFrame:
    """One result table."""
    study = Study(Path(folder))
    if table not in TABLES:
        hint = did_you_mean(table, TABLES) or f" The tables are: {', '.join(TABLES)}."
        raise SufoError(f"No table named {table!r}.{hint}")
    return TABLES[table](study)


def export(
    folder: Location, out: Location | None = None, *, text: bool = False, notes: bool = False
) -> pd.DataFrame:
    """The annotated outlier table, also written to the CSV file `out` if one is given."""
    table = annotated_table(Study(Path(folder)), text=text, notes=notes)
    if out is not None:
        write_export(table, Path(out))
    return table


def fetch(name: str, out: Location | None = None) -> Path:
    """Put a data set and its study file in the folder `out`, and return the study file."""
    from sufo_core.corpus.datasets import write_dataset

    return write_dataset(name, Path(name if out is None else out))
