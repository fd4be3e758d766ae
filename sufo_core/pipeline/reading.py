"""Settles what the models read of each of a task's reports, fold by fold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest
from sufo_core.pipeline.models import Models
from sufo_core.reading import fitting
from sufo_core.reading.fitting import CrossFitted
from sufo_core.reading.focus import Span
from sufo_core.reading.reader import Reader
from sufo_core.study.reader import Study

READERS, FOLD_PASSAGES = "readers", "fold_passages"  # the input tables that keep a Reading
SPAN_COLUMNS = ["report_id", "start", "end"]


@dataclass(frozen=True)
class FoldReading:
    readers: CrossFitted
    passages: Mapping[str, list[Span]]  # by report id, in the order that they are read


@dataclass(frozen=True)
class Reading:
    key: str  # of all that it depends on
    folds: list[FoldReading] = field(default_factory=list)  # none, if SUFO trains no model itself
    learned_terms: list[str] = field(default_factory=list)

    def tables(self, splits: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """`passages` has what each report's test fold read of it, and else the only fold."""
        spans = [
            (number, report_id, *span)
            for number, fold in enumerate(self.folds)
            for report_id, own in fold.passages.items()
            for span in own
        ]
        readers = [
            (number, reader.to_json())
            for number, fold in enumerate(self.folds)
            for reader in fold.readers.readers
        ]
        shown = by_fold = pd.DataFrame(spans, columns=["fold", *SPAN_COLUMNS])
        if len(self.folds) > 1:
            shown = by_fold.merge(splits.loc[splits["split"] == "test", ["fold", "report_id"]])
        return {
            "passages": shown[SPAN_COLUMNS].sort_values(SPAN_COLUMNS),
            FOLD_PASSAGES: by_fold,
            READERS: pd.DataFrame(readers, columns=["fold", "reader"]),
        }


def task_reading(
    corpus: Corpus, task: str, splits: pd.DataFrame, models: Models, earlier: Study | None
) -> Reading:
    if not models.own:
        return Reading(digest())
    key = _key(corpus, task, splits, models)
    if earlier and (record := earlier.manifest.tasks.get(task)) and record.passages == key:
        return Reading(key, list(_stored(corpus, task, splits, earlier)), record.learned_terms)

    reports = corpus.reports.loc[corpus.tasks[task].labels.index]
    folds: list[FoldReading] = []
    for _, own in splits.groupby("fold"):
        readers = fitting.fit_readers(corpus, task, own)
        is_same = folds and readers.reader.cues is None  # since no label shapes it
        passages = folds[0].passages if is_same else readers.passages(reports, models.budgets)
        folds.append(FoldReading(readers, passages))
    texts = reports["text"].tolist()
    votes = Counter(
        phrase for fold in folds for phrase in fitting.strongest_phrases(fold.readers.reader, texts)
    )
    learned = [phrase for phrase, count in votes.most_common() if 2 * count >= len(folds)]
    return Reading(key, folds, learned)


def _key(corpus: Corpus, task: str, splits: pd.DataFrame, models: Models) -> str:
    training, labels = corpus.settings.training, corpus.tasks[task].labels
    shaped_by: list[object] = [models.identities[name] for name in models.own]
    if fitting.learns_cues(corpus, task):
        groups = corpus.reports.loc[labels.index, "group"].tolist()
        shaped_by = [labels.tolist(), groups, fitting.task_names(corpus, task)]
    how = training.model_dump(include={"max_tokens", "read", "read_from", "lowercase"})
    settings = corpus.settings.tasks[task].focus, how
    return digest(
        fitting.VERSION, corpus.texts_key, splits.to_numpy().tolist(), settings, shaped_by
    )


def _stored(corpus: Corpus, task: str, splits: pd.DataFrame, study: Study) -> Iterator[FoldReading]:
    readers, spans = (study.input_table(name, task) for name in (READERS, FOLD_PASSAGES))
    for fold, own in splits.groupby("fold"):
        saved = readers.loc[readers["fold"] == fold, "reader"]
        passages: dict[str, list[Span]] = {one: [] for one in corpus.tasks[task].labels.index}
        for report_id, start, end in spans.loc[spans["fold"] == fold, SPAN_COLUMNS].to_numpy():
            passages[report_id].append((start, end))
        parts = fitting.cross_fitting_parts(corpus, own)
        yield FoldReading(CrossFitted(list(map(Reader.from_json, saved)), parts), passages)
