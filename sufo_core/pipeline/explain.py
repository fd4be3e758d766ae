"""Finds the words that drove a model's answer on each queued report."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.pipeline.cache import WEIGHTS, Cache
from sufo_core.pipeline.models import Models, has_torch
from sufo_core.queue.entries import task_queue
from sufo_core.reading.focus import Span
from sufo_core.reading.passages import GAP, model_input
from sufo_core.study.format import comparison_path
from sufo_core.study.reader import Run, Study
from sufo_core.study.writer import write_comparison

MAX_REPORTS = 1000  # from the top of a queue
MAX_WORDS = 6
MIN_SHARE_OF_STRONGEST = 0.5


def explain(folder: Path, models: Models, device: str) -> None:
    """Needs the best weights, so a task is passed over if its cache has been deleted."""
    study = Study(folder)
    for task in study.settings.tasks:
        key = study.telling_words_key(task)
        if comparison_path(folder, key).exists() or not (runs := _best_runs(study, task)):
            continue
        queued = task_queue(study, task)["report_id"][:MAX_REPORTS]
        # Under folds, each report goes to the run that was tested on it.
        tested = {one: run for run in runs for one in run.in_view("test")["report_id"]}
        by_run: dict[str, list[str]] = defaultdict(list)
        for report_id in queued:
            by_run[tested.get(report_id, runs[0]).id.key].append(report_id)
        rows = [
            row
            for run in runs
            if by_run[run.id.key]
            for row in _telling_words(study, run, by_run[run.id.key], models, device)
        ]
        write_comparison(folder, key, pd.DataFrame(rows, columns=["report_id", "start", "end"]))


def _best_runs(study: Study, task: str) -> list[Run]:
    """The folds of the model and seed that did best on validation."""
    by_seed: dict[tuple[str, int], list[Run]] = defaultdict(list)
    for run in study.only(task).runs(learned_only=True):
        if Cache(study.folder, run.id.key).has(WEIGHTS) and has_torch():
            by_seed[run.id.model, run.id.seed].append(run)

    def merit(runs: list[Run]) -> float:
        score = "validation_pearson" if runs[0].is_scored else "validation_macro_f1"
        return float(np.mean([run.table("history")[score].max() for run in runs]))

    return max(by_seed.values(), key=merit, default=[])


def _telling_words(
    study: Study, run: Run, ids: list[str], models: Models, device: str
) -> list[tuple[str, int, int]]:
    from sufo_core.training.saliency import load_fine_tuned, token_saliency

    pretrained = models.load(run.id.model)
    model = load_fine_tuned(pretrained, Cache(study.folder, run.id.key).path(WEIGHTS), device)
    read = [
        (text, study.passages(run.id.task, one), second)
        for one, text, second in study.reports.loc[ids, ["text", "second"]].itertuples(name=None)
    ]
    saliency = token_saliency(model, pretrained.tokenize([model_input(*own) for own in read]))
    rows = []
    for report_id, (text, spans, second), tokens in zip(ids, read, saliency, strict=True):
        places = _word_places(text, spans, second)
        words = [text[slice(*place)] if place else GAP for place in places]
        ends = np.cumsum(pretrained.count_tokens(words))
        if ends[-1] != len(tokens):  # A tokenizer whose tokens span words.
            continue
        strength = np.zeros(len(words))
        np.maximum.at(strength, np.searchsorted(ends, range(len(tokens)), side="right"), tokens)
        strength *= [place is not None for place in places]
        for word in np.argsort(-strength)[:MAX_WORDS]:
            if (place := places[word]) and strength[word] > MIN_SHARE_OF_STRONGEST * strength.max():
                rows.append((report_id, place[0], place[1]))
    return rows


def _word_places(text: str, spans: list[Span], second: int) -> list[Span | None]:
    """Of the words that the model was given, with None for the mark between two passages."""
    places: list[Span | None] = []
    for index, (start, end) in enumerate(spans):
        if index and not spans[index - 1][0] < second <= start:
            places.append(None)
        places += [word.span() for word in re.compile(r"\S+").finditer(text, start, end)]
    return places
