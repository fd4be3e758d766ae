"""Fits a task's reader to its training reports, so that no label shapes its own report's input."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest
from sufo_core.reading.cues import learn_cues
from sufo_core.reading.focus import ANY_NUMBER, Span
from sufo_core.reading.ngrams import MAX_CHARACTERS, has_word, sample_rows
from sufo_core.reading.passages import Budget
from sufo_core.reading.reader import MOST_WORDS, Places, Reader
from sufo_core.reading.words import mend_slips, split_words

VERSION = 1  # of the way that readers are fitted and applied
PARTS = 5
MAX_PHRASES, PHRASE_CHARACTERS = 12, 1_000_000
# A phrase is shown if it has this much of the best one's weight, and this many reports hold it, so
# that it is no patient's name; but not if it stands all over a report.
SHOWN_WEIGHT, SHOWN_REPORTS, SHOWN_SHARE, SHOWN_REPEATS = 0.2, 5, 0.02, 6


@dataclass(frozen=True)
class CrossFitted:
    """The readers of one task and fold. The last is the one for held-out reports and new text."""

    readers: Sequence[Reader]
    parts: pd.Series  # by report id, which reader reads it: for a training report, never the last

    @property
    def reader(self) -> Reader:
        return self.readers[-1]

    def passages(
        self, reports: pd.DataFrame, budgets: Callable[[], Sequence[Budget]]
    ) -> dict[str, list[Span]]:
        """By report id, for rows of `Corpus.reports`."""
        found: dict[str, list[Span]] = {}
        for reader, ids in self._shares(reports.index):
            texts, seconds = (reports.loc[ids, column].tolist() for column in ("text", "second"))
            found.update(zip(ids, reader.passages(texts, budgets, seconds), strict=True))
        return {report_id: found[report_id] for report_id in reports.index}

    def places(self, texts: pd.Series) -> Iterator[tuple[str, Places]]:
        """For texts by report id, in no order."""
        for reader, ids in self._shares(texts.index):
            yield from zip(ids, reader.places(texts[ids].tolist()), strict=True)

    def perturbed(
        self, texts: pd.Series, count: int, rng: np.random.Generator
    ) -> list[list[tuple[str, ...]]]:
        """So many other readings of texts by report id, as model inputs (readings, texts)."""
        found = {
            one: [self.reader.model_input(places.text, places.read(rng)) for _ in range(count)]
            for one, places in (self.places(texts) if count else ())
        }
        return [[found[one][reading] for one in texts.index] for reading in range(count)]

    def _shares(self, ids: pd.Index) -> Iterator[tuple[Reader, pd.Index]]:
        parts = np.minimum(self.parts[ids].to_numpy(), len(self.readers) - 1)
        for part in np.unique(parts):
            yield self.readers[part], ids[parts == part]


def learns_cues(corpus: Corpus, task: str) -> bool:
    """Pairs and short notes have no need of them."""
    training = corpus.settings.training
    if training.read == "start" or len(corpus.settings.data.text) == 2:
        return False
    if training.read == "focus" and corpus.settings.tasks[task].focus:
        return False
    words = int(MOST_WORDS * training.max_tokens)
    texts = corpus.reports.loc[corpus.tasks[task].labels.index, "text"]
    # Scripts without spaces have long reports too.
    return any(len(text) > 10 * words or len(text.split()) > words for text in texts)


def cross_fitting_parts(corpus: Corpus, splits: pd.DataFrame) -> pd.Series:
    """By report id, for one fold's (report_id, split). Copies and a patient's reports share one."""
    groups = corpus.reports.loc[splits["report_id"], "group"]
    parts = pd.Series([int(digest(group), 16) % PARTS for group in groups], groups.index)
    return parts.where(splits["split"].to_numpy() == "train", PARTS)


def task_names(corpus: Corpus, task: str) -> list[str]:
    """What the user calls the task and its labels."""
    return list(
        dict.fromkeys([task, corpus.settings.tasks[task].column, *corpus.tasks[task].names])
    )


def fit_readers(corpus: Corpus, task: str, splits: pd.DataFrame) -> CrossFitted:
    """From the training rows of one fold's (report_id, split)."""
    training, labelled = corpus.settings.training, corpus.tasks[task]
    terms = () if training.read == "start" else tuple(corpus.settings.tasks[task].focus)
    parts = cross_fitting_parts(corpus, splits)
    reader = Reader(training.max_tokens, terms, None, training.read_from, training.lowercase)
    if not learns_cues(corpus, task):
        return CrossFitted([reader], parts)
    texts = corpus.reports.loc[parts.index[parts < PARTS], "text"]
    texts = texts.iloc[sample_rows(texts.tolist(), MAX_CHARACTERS)]
    labels = label_indices(labelled.labels[texts.index], labelled.names)
    names = task_names(corpus, task)
    learned = learn_cues(texts.tolist(), labels, parts[texts.index].to_numpy(), PARTS, names)
    return CrossFitted([replace(reader, cues=cues) for cues in learned], parts)


def strongest_phrases(reader: Reader, texts: Sequence[str]) -> list[str]:
    """The cues that count most, as the texts spell them, with # for any number."""
    if reader.cues is None:
        return []
    sample = [mend_slips(texts[row]) for row in sample_rows(texts, PHRASE_CHARACTERS)]
    words = split_words(sample)
    weights, _ = reader.cues.weigh(words)
    weights *= has_word(words)
    more, first = np.nonzero(weights > SHOWN_WEIGHT * weights.max(initial=0))
    rows, weight_of, counts = words.rows, dict[str, float](), Counter[tuple[str, int]]()
    for extra, start in zip(more.tolist(), first.tolist(), strict=True):
        text = sample[rows[start]]
        phrase = " ".join(
            ANY_NUMBER if words.is_number[at] else text[words.starts[at] : words.ends[at]].lower()
            for at in range(start, start + extra + 1)
        )
        weight_of[phrase] = max(weight_of.get(phrase, 0), weights[extra, start])
        counts[phrase, rows[start]] += 1
    holders, total = Counter(phrase for phrase, _ in counts), Counter[str]()
    for (phrase, _), count in counts.items():
        total[phrase] += count
    shown: list[str] = []
    for phrase in sorted(weight_of, key=lambda phrase: -weight_of[phrase]):
        if (
            holders[phrase] >= max(SHOWN_REPORTS, SHOWN_SHARE * len(sample))
            and total[phrase] <= SHOWN_REPEATS * holders[phrase]
            and any(map(str.isalpha, phrase))
            and not any(f" {other} " in f" {phrase} " for other in shown)
        ):
            shown.append(phrase)
    return shown[:MAX_PHRASES]
