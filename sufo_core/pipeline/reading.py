"""Settles what the models read of each of a task's reports."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest
from sufo_core.pipeline.models import Models
from sufo_core.reading.focus import Focus, Span
from sufo_core.reading.passages import choose_passages
from sufo_core.study.reader import Study

SELECTOR_PARTS = 5
# A word is at least a token, and seldom more than two.
LONG_SHARE_OF_BUDGET = 0.5


@dataclass(frozen=True)
class Reading:
    key: str  # of all that it depends on
    passages: dict[str, list[Span]]
    learned_terms: list[str]


def task_reading(
    corpus: Corpus, task: str, splits: pd.DataFrame, models: Models, earlier: Study | None
) -> Reading:
    if not models.own:
        return Reading(digest(), {}, [])
    training, labels = corpus.settings.training, corpus.tasks[task].labels
    terms = corpus.settings.tasks[task].focus if training.read == "passages" else []
    ids = labels.index.tolist()
    texts, seconds = (corpus.reports.loc[ids, column].tolist() for column in ("text", "second"))
    words = int(LONG_SHARE_OF_BUDGET * training.max_tokens)
    learns = (
        training.read == "passages"
        and not (terms or any(seconds))
        and any(len(text.split(maxsplit=words)) > words for text in texts)
    )
    parts = _selector_parts(corpus, task, splits) if learns else np.zeros(len(ids), int)
    taught_by = [labels.tolist(), parts.tolist(), _hints(corpus, task)] if learns else []
    identities = [models.identities[name] for name in models.own]
    key = digest(ids, corpus.texts_key, terms, training.max_tokens, identities, taught_by)

    if earlier and (record := earlier.manifest.tasks.get(task)) and record.passages == key:
        kept = {report_id: earlier.passages(task, report_id) for report_id in ids}
        return Reading(key, kept, record.learned_terms)

    budgets = models.budgets()
    focus, learned = {0: Focus(tuple(terms))}, []
    if learns:
        from sufo_core.reading.selector import learn_focus

        indices = label_indices(labels, corpus.tasks[task].names)
        hints, max_tokens = _hints(corpus, task), training.max_tokens
        focus = learn_focus(texts, indices, parts, hints=hints, max_tokens=max_tokens)
        votes = Counter(term for own in focus.values() for term in own.terms)
        learned = [term for term, count in votes.most_common() if 2 * count >= len(focus)]
    hits = [focus[part].hits(text) for part, text in zip(parts, texts, strict=True)]
    chosen = choose_passages(texts, hits, budgets, seconds)
    return Reading(key, dict(zip(ids, chosen, strict=True)), learned)


def _selector_parts(corpus: Corpus, task: str, splits: pd.DataFrame) -> np.ndarray:
    """The test folds, or else parts of train. Neither a report nor its copy teaches its own."""
    ids, by_report = corpus.tasks[task].labels.index, splits.set_index("report_id")
    if corpus.settings.training.folds:
        return by_report.loc[by_report["split"] == "test", "fold"][ids].to_numpy()
    dealt = [int(digest(group), 16) % SELECTOR_PARTS for group in corpus.reports.loc[ids, "group"]]
    return np.where(by_report["split"][ids] == "train", dealt, -1)


def _hints(corpus: Corpus, task: str) -> list[str]:
    own = corpus.settings.tasks[task]
    return [task, own.column, own.description, *corpus.tasks[task].names]
