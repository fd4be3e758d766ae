"""Reads the answers that a model gave elsewhere, such as a language model's or a rule's."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sufo_core.config.models import Model
from sufo_core.config.study_file import locate
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.table import read_table
from sufo_core.errors import SufoError, did_you_mean, some

ANSWERS = "answers"  # the input table that holds them
EMPTY, UNUSABLE = "empty", "no label"
COLUMNS = ["task", "model", "report_id", "predicted", "problem", "probabilities"]
# A rarer or longer answer might quote a report, so it is never printed.
SHOWN_FROM, SHOWN_CHARACTERS = 3, 40
SUM_TOLERANCE = 0.02


def read_answers(corpus: Corpus) -> pd.DataFrame:
    """A row for each such model, task and report. `predicted` is blank where there is a `problem`.

    It is a label, or a score as text. `probabilities` is in the order of the task's labels, and
    is empty where the model gave none.
    """
    parts = [own[COLUMNS] for own in _each(corpus)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def answer_warnings(corpus: Corpus) -> Iterator[str]:
    """Raises SufoError for whatever would stop `read_answers`."""
    for own in _each(corpus):
        task, model = own[["task", "model"]].iloc[0]
        counts = Counter(own.loc[own["problem"] == UNUSABLE, "typed"])
        shown = [
            f"{answer!r} ({count})"
            for answer, count in counts.most_common()
            if count >= SHOWN_FROM and len(answer) <= SHOWN_CHARACTERS
        ]
        if counts:
            yield (
                f"model {model}: {counts.total()} answers for {task} fit no label or score, and "
                f"count as wrong{': ' * bool(shown)}{some(shown, 5)}. To map an answer to a label, "
                f"use models.{model}.merge."
            )


def _each(corpus: Corpus) -> Iterator[pd.DataFrame]:
    for name, model in corpus.settings.models.items():
        cells = _file(corpus, name, model) if model.file else corpus.table
        for task, column in model.predictions.items():
            own = cells.reindex(index=corpus.tasks[task].labels.index, columns=model.columns)
            own = own.fillna("").apply(lambda one: one.astype("str").str.strip())
            predicted = _matched(corpus, name, task, own[column])
            if (predicted == "").all():
                raise SufoError(
                    f"Model {name}: no answer in column {column!r} fits task {task}. Check the "
                    "column's name, or map its answers to labels with `merge`."
                )
            found = pd.DataFrame({"typed": own[column], "predicted": predicted}).assign(
                task=task,
                model=name,
                problem=np.select([own[column] == "", predicted == ""], [EMPTY, UNUSABLE], ""),
                probabilities=pd.Series(_probabilities(corpus, name, task, own), own.index, object),
            )
            yield found.rename_axis("report_id").reset_index()


def _file(corpus: Corpus, name: str, model: Model) -> pd.DataFrame:
    """By report id."""
    key = str(model.id or corpus.settings.data.id)
    table = read_table(locate(str(model.file), corpus.study_file), [key, *model.columns])
    ids = table[key].str.strip()
    table, ids = table[ids.isin(corpus.reports.index)], ids[ids.isin(corpus.reports.index)]
    if table.empty:
        raise SufoError(f"Model {name}: no id in column {key!r} of {model.file} is a report's.")
    if (is_repeat := ids.duplicated(keep=False)).any():
        rows = some(map(str, ids.index[is_repeat]))
        raise SufoError(
            f"Model {name}: rows {rows} of {model.file} repeat an id. Keep one of each."
        )
    return table.set_axis(pd.Index(ids))


def _matched(corpus: Corpus, name: str, task: str, typed: pd.Series) -> pd.Series:
    """Each answer as the task spells it, or blank."""
    if corpus.tasks[task].scores is not None:
        numbers = pd.to_numeric(typed.str.replace(",", "."), errors="coerce").astype(float)
        return numbers.map(str).where(np.isfinite(numbers), "")
    labels = {label_key(label): label for label in corpus.tasks[task].names}
    for answer, label in corpus.settings.tasks[task].merge.items():
        labels.setdefault(label_key(answer), labels.get(label_key(label), ""))
    for answer, label in corpus.settings.models[name].merge.get(task, {}).items():
        labels[label_key(answer)] = _label(corpus, f"models.{name}.merge", task, label)
    return typed.map({answer: labels.get(label_key(answer), "") for answer in typed.unique()})


def _label(corpus: Corpus, key: str, task: str, typed: str) -> str:
    names = corpus.tasks[task].names
    for label in names:
        if label_key(label) == label_key(typed):
            return label
    raise SufoError(f"{key}: {task} has no label {typed!r}.{did_you_mean(typed, names)}")


def _probabilities(corpus: Corpus, name: str, task: str, cells: pd.DataFrame) -> list[list[float]]:
    """One label may go without a column, and then gets what the others leave."""
    key, names = f"models.{name}.probabilities", corpus.tasks[task].names
    given = corpus.settings.models[name].probabilities.get(task, {})
    columns = {_label(corpus, key, task, label): column for label, column in given.items()}
    if not columns:
        return [[] for _ in cells.index]
    if len(lacking := [label for label in names if label not in columns]) > 1:
        raise SufoError(f"{key}: {task} needs a column for all but one of {some(lacking)}.")
    typed = pd.DataFrame({label: cells[column] for label, column in columns.items()})
    numbers = typed.apply(lambda one: pd.to_numeric(one.str.replace(",", "."), errors="coerce"))
    for label in lacking:
        numbers[label] = (1 - numbers.sum(axis=1)).clip(lower=0)
    values, is_blank = numbers[names].to_numpy(float), (typed == "").all(axis=1).to_numpy()
    is_sound = (values >= 0).all(axis=1) & (abs(values.sum(axis=1) - 1) <= SUM_TOLERANCE)
    if len(faulty := cells.index[~is_sound & ~is_blank]):
        raise SufoError(
            f"{key}: those of report {some(faulty)} are not numbers from 0 to 1 that add up to 1."
        )
    return [
        (row / row.sum()).tolist() if ok else [] for row, ok in zip(values, ~is_blank, strict=True)
    ]
