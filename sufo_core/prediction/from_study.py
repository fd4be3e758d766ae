"""Chooses a task's model in a study, and sets its gate from the held-out reports."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.config.models import ENSEMBLE
from sufo_core.corpus.labels import label_indices
from sufo_core.errors import SufoError, did_you_mean
from sufo_core.prediction.gate import Gate, Screen, load_arrays, save_arrays
from sufo_core.prediction.predictor import Member, Predictor
from sufo_core.reading.novelty import KnownWords
from sufo_core.reading.reader import Reader
from sufo_core.review.held_out import candidates, held_out_answers
from sufo_core.stats.projection import fit_plane
from sufo_core.study.batches import TaskModel
from sufo_core.study.cache import FEATURES, Cache
from sufo_core.study.format import MODELS
from sufo_core.study.reader import Run, Study
from sufo_core.tasks import CLASSIFICATION
from sufo_core.training.fitted import READER, FittedModel

SCREEN = "screen.npz"
MOST_HELD_OUT = 5000  # more would hardly move a threshold


def study_predictor(
    study: Study, task: str, model: str | None, accuracy: float, device: str, *, trust_code: bool
) -> Predictor:
    runs, kind = chosen_runs(study, task, model), study.kind(task)
    answers, names = held_out_answers(study, runs), study.label_names(task)
    by_fold = {run.id.fold: run for run in runs}
    screen_of = cache(lambda fold: _screen(study, by_fold[fold]))

    @cache
    def load(fold: int) -> Member:
        folder = model_folder(study, by_fold[fold])
        return FittedModel.load(folder, device, trust_code=trust_code), screen_of(fold)

    sample = answers.sample(min(len(answers), MOST_HELD_OUT), random_state=0)
    gates = [
        _gate(study, run, screen_of(fold), sample[sample["fold"] == fold])
        for fold, run in by_fold.items()
    ]
    tested = pd.concat(run.in_split("test") for run in runs)
    about = TaskModel(
        task=task,
        column=study.settings.tasks[task].column,
        kind=kind.name,
        labels=names,
        model=runs[0].id.model,
        fold=runs[0].id.fold,
        run=runs[0].id.key,
        test_scores=kind.metrics(tested, names),
        test_reports=len(tested),
    )
    hashes = map(study.text_hashes.__getitem__, answers.index)
    tested_in = dict(zip(hashes, answers["fold"].tolist(), strict=True))
    return Predictor(about, Gate.joined(gates), accuracy, load, tested_in)


def model_folder(study: Study, run: Run) -> Path:
    return study.folder / MODELS / run.id.key


def chosen_runs(study: Study, task: str, model: str | None) -> list[Run]:
    """The folds of the model and seed that did best on validation."""
    if task not in study.settings.tasks:
        raise SufoError(f"No task named {task!r}.{did_you_mean(task, study.settings.tasks)}")
    if model == ENSEMBLE:
        raise SufoError(
            "The ensemble keeps no weights of its own, so it cannot label new reports. Leave the "
            "model out: the best one then answers, and the linear baseline checks each answer."
        )
    if model not in (None, *study.models):
        raise SufoError(f"No model named {model!r}.{did_you_mean(str(model), study.models)}")
    own = [
        runs
        for runs in candidates(study, task)
        if runs[0].id.origin == "sufo" and model in (None, runs[0].id.model)
    ]
    if not own:
        raise SufoError(
            f"Task {task}: {model or 'no model'} has {'not ' * bool(model)}been fine-tuned by SUFO "
            "and learned every fold, so there is nothing to predict with. `sufo show DIR runs` "
            "says how each run stands."
        )
    for runs in own:
        if all(model_folder(study, run).is_dir() for run in runs):
            return runs
    raise SufoError(
        f"Task {task}: the study does not hold its fine-tuned weights. Train them again with: "
        f'sufo run STUDY.toml --out "{study.folder}" --retrain'
    )


def _gate(study: Study, run: Run, screen: Screen, answers: pd.DataFrame) -> Gate:
    reader = Reader.from_json((model_folder(study, run) / READER).read_text("utf-8"))
    read = screen.read(study.reports.loc[answers.index, "text"].tolist(), reader.cues)
    if run.kind is CLASSIFICATION:
        confidence, is_right = answers["confidence"], answers["predicted"] == answers["label"]
    else:
        confidence = (answers["predicted"] - answers["score"]).abs()
        is_right = confidence.notna()
    own = confidence.to_numpy(float), is_right.to_numpy(bool), answers["group"].to_numpy()
    return Gate(*own, read.signs, read.finding)


def _screen(study: Study, run: Run) -> Screen:
    """It is fitted at the first prediction, and kept beside the weights."""
    if (path := model_folder(study, run) / SCREEN).exists():
        return Screen(**load_arrays(path))
    from sufo_core.reading.baselines import fit_whole_text  # which takes a second to import

    train, names = run.in_split("train"), study.label_names(run.id.task)
    texts = study.reports.loc[train["report_id"], "text"].tolist()
    linear = np.empty(0, np.uint64), np.empty((0, 0)), np.empty(0)
    if run.kind is CLASSIFICATION:
        vocabulary, model = fit_whole_text(texts, label_indices(train["label"], names), len(names))
        linear = vocabulary.hashes, model.coef, model.intercept
    axes = np.empty(0), np.empty((0, 2))
    if (stored := Cache(study.folder, run.id.key)).has(FEATURES):
        plane = fit_plane(stored.load(FEATURES)[-1][run.is_train])
        axes = plane.mean, plane.axes
    known = KnownWords.learn(texts)
    screen = Screen(*linear, known.hashes, known.shares, *axes)
    with suppress(OSError):  # The study may be on a read-only disk.
        save_arrays(path, screen)
    return screen
