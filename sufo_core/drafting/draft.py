"""Drafts a study for a table: which columns are what, and as much training as a budget allows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from sufo_core.config.hub import DEFAULT_MODEL, look_up
from sufo_core.config.study_file import checked_settings, study_file_text
from sufo_core.config.training import Training
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.readings import Layout, column_key
from sufo_core.corpus.reports import SPLIT_SPELLINGS, Corpus, read_corpus
from sufo_core.corpus.splits import split_task
from sufo_core.corpus.table import read_table, sheet_names
from sufo_core.drafting.estimate import estimate
from sufo_core.errors import SufoError

REMARK = (
    "Each task may also have a `description` for its reviewer, and `focus` terms to read around."
)
ID_NAME = re.compile(r"(^|\W)(id|accession|barcode|number|no)($|\W)")
PATIENT_NAME = re.compile(r"patient|subject|mrn|record id")
LABEL_NAME = re.compile(r"(gold )?(label|class|target|category)")
SCORE_NAME = re.compile(r"score|similarity|relatedness")
MOST_GUESSED_LABELS, MOST_GUESSED_TASKS = 12, 8
FEWEST_WORDS = 3  # of a text, on average
SMALL_STUDY = 2000  # reports; below this, one test split says too little
# From the most thorough to the quickest: folds, seeds and epochs.
PLANS = ((5, 3, 5), (5, 1, 5), (3, 1, 5), (None, 3, 5), (None, 1, 5), (None, 1, 3), (None, 1, 2))


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    split: str | None = None


def guess_columns(table: pd.DataFrame, given: Columns) -> Columns:
    """Fills in what `given` leaves open, from the columns' names and contents."""
    named = (*given.text, *given.labels, *given.scores, given.id, given.group, given.split)
    taken = {column_key(name) for name in named if name}
    cells = {
        name: table[name].str.strip() for name in table.columns if column_key(name) not in taken
    }

    def take(names: Sequence[str], most: int = 1) -> tuple[str, ...]:
        for name in names[:most]:
            del cells[name]
        return tuple(names[:most])

    def called(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in cells if pattern.search(column_key(name))]

    def values(name: str) -> set[str]:
        return set(map(label_key, cells[name].unique())) - {""}

    text = given.text or take(_text_columns(cells), 2)
    # A report must not become a column's name, which is printed and stored.
    is_wordy = any(len(name.split()) >= FEWEST_WORDS for name in text)
    if is_wordy and any(label_key(name) in values(name) for name in cells):
        raise SufoError("The table seems to have no header. Add a row that names its columns.")
    ids = [name for name in called(ID_NAME) if cells[name].is_unique and all(cells[name] != "")]
    patients = [name for name in called(PATIENT_NAME) if 10 * len(values(name)) > len(table)]
    splits = [
        name
        for name in cells
        if {"test", "train"} <= {SPLIT_SPELLINGS.get(v) for v in values(name)}
    ]
    found = replace(given, text=text, id=given.id or next(iter(take(ids)), None))
    found = replace(
        found,
        group=given.group or next(iter(take([name for name in patients if name in cells])), None),
        split=given.split or next(iter(take([name for name in splits if name in cells])), None),
    )
    if given.labels or given.scores:
        return found
    scores = take(called(SCORE_NAME)) if len(text) == 2 else ()
    few = [n for n in cells if 2 <= len(values(n)) <= min(MOST_GUESSED_LABELS, len(table) / 3)]
    plain = [name for name in few if LABEL_NAME.fullmatch(column_key(name))]
    return replace(found, scores=scores, labels=take(plain or few, MOST_GUESSED_TASKS))


def _text_columns(cells: dict[str, pd.Series]) -> list[str]:
    """The wordiest, and a second if its name differs only in its end, as a pair's do."""
    words = {name: own[:1000].str.count(r"\S+").mean() for name, own in cells.items()}
    wordy = sorted((n for n in cells if words[n] >= FEWEST_WORDS), key=lambda name: -words[name])
    keys = [column_key(name) for name in wordy[:2]]
    is_pair = len(keys) == 2 and (
        keys[0][:-1] == keys[1][:-1] or {*keys} == {"premise", "hypothesis"}
    )
    return [name for name in cells if name in wordy[: 1 + is_pair]]


def draft_study(
    study_file: Path,
    table: str,
    columns: Columns,
    *,
    title: str,
    sheet: str | None,
    models: Sequence[str],
    minutes: float,
) -> Corpus:
    """Its settings are what to write to `study_file`, which `table` and `models` start from."""
    if not columns.text:
        raise SufoError("No column looks like the reports' text. Name it.")
    if not (columns.labels or columns.scores):
        raise SufoError("No column looks like a label. Name one.")
    if both := {*columns.text} & {*columns.labels, *columns.scores}:
        raise SufoError(f"Column {min(both)!r} cannot be both the text and what is predicted.")
    data = {"path": table, "sheet": sheet, "text": list(columns.text), "id": columns.id}
    tasks = {name: {"label": name} for name in columns.labels}
    short_names = [Path(source).name for source in models]
    settings = checked_settings(
        {
            "title": title,
            "data": data | {"group": columns.group, "split": columns.split},
            "tasks": tasks | {name: {"score": name} for name in columns.scores},
            "models": {
                name if short_names.count(name) == 1 else source: {"source": source}
                for name, source in zip(short_names, models, strict=True)
            },
        }
    )
    return _within_budget(read_corpus(study_file, settings), minutes)


def write_draft(
    study_file: Path,
    table: Path,
    given: Columns,
    *,
    sheet: str | None,
    models: Sequence[str],
    minutes: float,
) -> None:
    if study_file.exists():
        raise SufoError(f"{study_file} exists. Name another file with --out.")
    if not study_file.parent.is_dir():
        raise SufoError(f"Cannot write {study_file}: its folder does not exist.")

    def from_study_file(path: Path) -> str:
        whole, start = path.resolve(), study_file.parent.resolve()
        return (whole.relative_to(start) if whole.is_relative_to(start) else whole).as_posix()

    if sheet is None and len(sheets := sheet_names(table)) > 1:
        sheet = sheets[0]
    columns = guess_columns(read_table(table, [], Layout(sheet), every_column=True), given)
    sources = [from_study_file(Path(one)) if Path(one).is_dir() else one for one in models]
    corpus = draft_study(
        study_file,
        from_study_file(table),
        columns,
        title=table.stem,
        sheet=sheet,
        models=sources or [DEFAULT_MODEL],
        minutes=minutes,
    )
    for task in corpus.tasks:
        split_task(corpus, task)
    study_file.write_text(study_file_text(corpus.settings, REMARK), "utf-8")


def _within_budget(corpus: Corpus, minutes: float) -> Corpus:
    """The most thorough plan that fits, or else the quickest."""
    settings = corpus.settings
    shapes = {name: look_up(one, corpus.study_file)[0] for name, one in settings.models.items()}
    may_fold = len(corpus.reports) < SMALL_STUDY and not settings.data.gives_splits
    for folds, seeds, epochs in (plan for plan in PLANS if may_fold or not plan[0]):
        training = Training(folds=folds, seeds=list(range(seeds)), epochs=epochs)
        planned = replace(corpus, settings=settings.model_copy(update={"training": training}))
        if estimate(planned, shapes, training).minutes <= minutes and _can_split(planned):
            break
    return planned


def _can_split(corpus: Corpus) -> bool:
    try:
        for task in corpus.tasks:
            split_task(corpus, task)
    except SufoError:
        return False
    return True
