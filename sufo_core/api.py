"""The public functions: the command line's steps, from Python."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sufo_core.analyses.dynamics import trace
from sufo_core.analyses.registry import TABLES, notes_on, tables_of
from sufo_core.config.study_file import changed_analysis
from sufo_core.corpus.reports import read_corpus
from sufo_core.drafting.checks import Check, check_corpus
from sufo_core.drafting.preview import Preview, preview_reading
from sufo_core.errors import SufoError, did_you_mean
from sufo_core.review.audits import USUAL_SIZE, draw_audit
from sufo_core.review.batches import batch_table
from sufo_core.review.export import Contents, export_table
from sufo_core.review.formats import write_export, write_table
from sufo_core.review.restore import restore_verdicts
from sufo_core.study.batches import named_batch
from sufo_core.study.reader import Study

Location = str | PathLike[str]


def init(
    table: Location,
    out: Location | None = None,
    *,
    text: Sequence[str] = (),
    labels: Sequence[str] = (),
    scores: Sequence[str] = (),
    id: str | None = None,
    group: str | None = None,
    line: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    models: Sequence[str] = (),
    minutes: float = 30,
) -> Path:
    """Write a study file for a table, and return it. Columns that are not named are guessed."""
    from sufo_core.drafting.draft import Columns, write_draft

    path = Path(table)
    given = Columns(_several(text), _several(labels), _several(scores), id, group, line=line)
    study_file = path.with_suffix(".toml") if out is None else Path(out)
    write_draft(
        study_file,
        path,
        given,
        sheet=sheet,
        encoding=encoding,
        header_row=header_row,
        models=_several(models),
        minutes=minutes,
    )
    return study_file


def check(study_file: Location) -> Check:
    """Read and check a study's data, without training."""
    return check_corpus(read_corpus(Path(study_file)))


def preview(study_file: Location) -> list[Preview]:
    """What the models would read of a few reports of each label. It quotes those reports."""
    corpus = read_corpus(Path(study_file))
    return [preview_reading(corpus, task) for task in corpus.tasks]


def run(
    study_file: Location,
    out: Location,
    *,
    device: str = "auto",
    progress: bool = True,
    scheduler: str | None = None,
    all_gpus: bool = False,
    trust_model_code: bool = False,
    force: bool = False,
    retrain: bool = False,
) -> Path:
    """Train and analyse whatever the study folder `out` still lacks, and return the folder.

    Without `force`, a table is refused if it is another study's, or if verdicts would be lost.
    With `retrain`, runs whose fine-tuned weights are missing are trained again.
    """
    from sufo_core.pipeline.options import Options
    from sufo_core.pipeline.run import run_study

    corpus = read_corpus(Path(study_file))
    checked = check_corpus(corpus, previews={})
    if progress:
        print(checked, end="\n\n", file=sys.stderr)
    options = Options(device, progress, scheduler, all_gpus, trust_model_code, force, retrain)
    run_study(corpus, Path(out), options)
    return Path(out)


def tables(folder: Location) -> list[str]:
    """The names of a study's result tables."""
    return tables_of(Study(Path(folder)))


def show(
    folder: Location,
    table: str,
    *,
    rectangles: str | None = None,
    fence: float | None = None,
    report: str | None = None,
) -> pd.DataFrame:
    """One result table. Other `rectangles` or another `fence` hold for this call alone.

    `report` is the id to follow in the table `trace`.
    """
    study = Study(Path(folder))
    study = study.exploring(changed_analysis(study.settings.analysis, rectangles, fence))
    if table not in TABLES:
        hint = did_you_mean(table, TABLES) or f" The tables are: {', '.join(TABLES)}."
        raise SufoError(f"No table named {table!r}.{hint}")
    if report is not None and table != "trace":
        raise SufoError("Only the table trace takes a report.")
    found = TABLES[table](study) if report is None else trace(study, report)
    for note in notes_on(study, table):
        print(note, file=sys.stderr)
    return found


def report(folder: Location, out: Location, *, ids: bool = False) -> Path:
    """Write every figure and table as one HTML file. Report ids are masked, unless `ids`."""
    from sufo_core.html_report import write_report

    write_report(Study(Path(folder)), Path(out), ids=ids)
    return Path(out)


def trainer_callback(
    study_file: Location,
    out: Location,
    *,
    task: str,
    model: str,
    group: str = "",
    labels: Sequence[object] = (),
    max_tokens: int | None = None,
) -> Any:
    """A `transformers.TrainerCallback` that records the training as a run of the study `out`."""
    _require_torch()
    from sufo_core.pipeline.recorder import StudyRecorder
    from sufo_core.training.callback import RecordingCallback

    corpus = read_corpus(Path(study_file).absolute())
    check_corpus(corpus, previews={})
    recorder = StudyRecorder(
        corpus,
        Path(out).absolute(),
        task=task,
        model=model,
        group=group,
        labels=list(map(str, labels)),
        max_tokens=max_tokens,
    )
    return RecordingCallback(recorder)


def audit(folder: Location, task: str, reports: int = USUAL_SIZE) -> pd.DataFrame:
    """Add so many unreviewed reports, drawn at random, to the end of a task's queue.

    Returns the table `audit`, which estimates from their verdicts how many wrong labels are left.
    """
    study = Study(Path(folder))
    draw_audit(study, task, reports)
    return TABLES["audit"](study)


def export(
    folder: Location,
    out: Location | None = None,
    *,
    history: bool = False,
    text: bool = False,
    notes: bool = False,
    columns: Sequence[str] = (),
    batch: str | None = None,
) -> pd.DataFrame:
    """The annotated outlier table, the whole `history` of the review, or a `batch`'s labels.

    It is also written to `out`, if given: a .csv, .xlsx, .parquet or .jsonl file.
    """
    study = Study(Path(folder))
    contents = Contents(history, text, notes, _several(columns))
    if batch is None:
        table = export_table(study, contents)
    else:
        table = batch_table(study, named_batch(study.folder, batch), contents)
    if out is not None and batch is None:
        write_export(study, table, Path(out))
    elif out is not None:
        write_table(study.folder, table, Path(out))
    return table


def predict(
    folder: Location,
    table: Location,
    out: Location | None = None,
    *,
    accuracy: float | None = None,
    tasks: Sequence[str] = (),
    model: str | None = None,
    batch: str | None = None,
    text: bool = False,
    device: str = "auto",
    progress: bool = True,
    trust_model_code: bool = False,
) -> pd.DataFrame:
    """Label a table's reports with a study's best models, or with a saved model's folder.

    Answers are accepted only as far as they should reach `accuracy`, 0.95 by default. With
    `batch`, the reports join the study under that name, so that the rest can be reviewed.
    """
    _require_torch()
    from sufo_core.prediction.predict import Request, predict_table

    request = Request(_several(tasks), model, accuracy, device, trust_model_code)
    file = None if out is None else Path(out)
    return predict_table(
        Path(folder), Path(table), request, out=file, batch=batch, text=text, progress=progress
    )


def save_model(
    folder: Location,
    out: Location,
    *,
    task: str | None = None,
    model: str | None = None,
    accuracy: float | None = None,
    trust_model_code: bool = False,
) -> Path:
    """Write one task's best model to the new folder `out`, which `predict` takes too."""
    _require_torch()
    from sufo_core.prediction.model_folder import write_model_folder
    from sufo_core.prediction.predict import Request, study_labelling

    study = Study(Path(folder))
    if task is None and len(study.settings.tasks) > 1:
        raise SufoError(f"Name the task, one of: {', '.join(study.settings.tasks)}.")
    request = Request([task] if task else [], model, accuracy, "cpu", trust_model_code)
    write_model_folder(study, study_labelling(study, request).predictors[0], Path(out))
    return Path(out)


def correct(study_file: Location, folder: Location, out: Location) -> Path:
    """Write the table, as the review of `folder` has corrected it, to the new folder `out`.

    Returns its study file, to be run with `folder`, or with `out`/study, which is a link to it.
    """
    from sufo_core.review.correction import write_corrected_study

    corpus = read_corpus(Path(study_file))
    return write_corrected_study(corpus, Study(Path(folder)), Path(out))


def restore(folder: Location, backup: Location | None = None, *, adopt: bool = False) -> int:
    """Bring back what a study's backups, or one given file, hold. Returns the count of events.

    With `adopt`, the file may be from an earlier study of the same reports.
    """
    given = None if backup is None else Path(backup)
    restored = restore_verdicts(Study(Path(folder)), given, adopt=adopt)
    for sentence in restored.passed_over:
        print(f"{sentence} It was not used.", file=sys.stderr)
    return restored.events


def fetch(name: str, out: Location | None = None) -> Path:
    """Put a data set and its study file in the folder `out`, and return the study file."""
    from sufo_core.corpus.datasets import write_dataset

    return write_dataset(name, Path(name if out is None else out))


def _require_torch() -> None:
    from sufo_core.pipeline import models

    models.require_torch()


def _several(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
