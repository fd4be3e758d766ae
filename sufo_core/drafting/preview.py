"""Shows, before any training, what the models would read of a task's reports."""

import math
import textwrap
from dataclasses import dataclass

import pandas as pd

from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import split_task
from sufo_core.drafting.estimate import CHARACTERS_PER_TOKEN
from sufo_core.hashing import digest
from sufo_core.reading.fitting import fit_readers, strongest_phrases
from sufo_core.reading.focus import Focus
from sufo_core.reading.ngrams import sample_rows
from sufo_core.reading.passages import Budget, model_input

REPORTS_A_LABEL, MOST_REPORTS = 2, 40
SAMPLE_CHARACTERS = 5_000_000  # from which the share with no passage is worked out
LINE = 100


@dataclass(frozen=True)
class Example:
    label: str
    report_id: str
    passages: str


@dataclass(frozen=True)
class Preview:
    """Its phrases and examples quote reports, so they are for a screen and never for a log."""

    task: str
    no_passage: float  # the share of reports that are too long, and hold no clear cue or term
    phrases: list[str]  # that the reader goes by most, with # for any number
    examples: list[Example]

    def __str__(self) -> str:
        lines = [f"What the models would read for {self.task}:"]
        lines += [f"  learned phrases: {', '.join(self.phrases)}"] if self.phrases else []
        for example in self.examples:
            line = f"{example.label} ({example.report_id}): {example.passages}"
            # A report must not be able to send commands to a terminal.
            line = "".join(filter(str.isprintable, line))
            lines += textwrap.wrap(line, LINE, initial_indent="  ", subsequent_indent="      ")
        return "\n".join(lines)


def preview_reading(corpus: Corpus, task: str, splits: pd.DataFrame | None = None) -> Preview:
    """With the reader of the first fold. `splits` spares working them out again."""
    splits = split_task(corpus, task) if splits is None else splits
    readers = fit_readers(corpus, task, splits[splits["fold"] == 0])
    reader, labels = readers.reader, corpus.tasks[task].labels
    texts = corpus.reports.loc[labels.index, "text"]
    sample = texts.iloc[sample_rows(texts.tolist(), SAMPLE_CHARACTERS)]
    if reader.cues:
        lost = sum(not (own.is_short or own.is_found) for _, own in readers.places(sample))
    else:
        long = sample[sample.str.len() > CHARACTERS_PER_TOKEN * reader.max_tokens]
        lost = sum(not Focus(reader.terms).hits(text) for text in long)

    # In an order that no hospital or year follows, and the commonest labels' if there are many.
    shuffled = labels[sorted(sample.index, key=digest)]
    shown = shuffled.groupby(shuffled).head(REPORTS_A_LABEL)
    shown = shown[shown.isin(labels.value_counts().index[: MOST_REPORTS // REPORTS_A_LABEL])]
    reports = corpus.reports.loc[shown.index]
    passages = readers.passages(reports, lambda: [Budget(reader.max_tokens, _likely_tokens)])
    examples = [
        Example(shown[one], one, " / ".join(model_input(text, passages[one], second)))
        for one, text, second in reports[["text", "second"]].itertuples(name=None)
    ]
    examples.sort(key=lambda example: corpus.tasks[task].names.index(example.label))
    phrases = strongest_phrases(reader, sample.tolist())
    return Preview(task, round(lost / len(sample), 3), phrases, examples)


def _likely_tokens(words: list[str]) -> list[int]:
    """In place of a tokenizer, which would take a model to load."""
    return [math.ceil(len(word) / (CHARACTERS_PER_TOKEN + 1)) for word in words]
