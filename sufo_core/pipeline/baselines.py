"""Fits the baselines of each task and fold."""

from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.config.models import COSINE, MAJORITY, TFIDF
from sufo_core.hashing import digest
from sufo_core.pipeline.cases import Case
from sufo_core.pipeline.models import Models, has_torch
from sufo_core.stats.correlation import pearson
from sufo_core.study.ensemble import probabilities_key
from sufo_core.study.manifest import BaselineId
from sufo_core.study.writer import write_comparison
from sufo_core.tasks import CLASSIFICATION, SIMILARITY

VERSION = 2
COSINE_PAIRS = 300  # training pairs, which choose the model and put its cosine on the scores' scale


def baseline_id(case: Case) -> BaselineId:
    models = case.models if case.kind is SIMILARITY else None
    encoders = [models.identities[name] for name in models.own] if models else []
    key = digest("baselines", VERSION, case.key, case.passages.key, case.whole.key, encoders)
    return BaselineId(task=case.task, fold=case.fold, variant=case.variant, key=key)


def fit_baselines(folder: Path, key: str, case: Case) -> None:
    found = _labels(folder, key, case) if case.kind is CLASSIFICATION else _scores(case)
    write_comparison(folder, key, case.reports.join(found)[case.splits == "test"])


def _labels(folder: Path, key: str, case: Case) -> pd.DataFrame:
    """Each baseline's labels. The held-out reports' probabilities are stored, for the ensemble."""
    from sufo_core.reading.baselines import baseline_probabilities

    names, is_train = np.array(case.label_names), case.splits == "train"
    found = baseline_probabilities(
        case.passages.rows, case.whole.rows, case.labels, case.splits, len(names)
    )
    stored = case.reports.assign(**{name: list(own.astype("f4")) for name, own in found.items()})
    write_comparison(folder, probabilities_key(key), stored[~is_train])
    answers = {name: names[own.argmax(axis=1)] for name, own in found.items()}
    return pd.DataFrame(answers | {MAJORITY: names[np.bincount(case.labels[is_train]).argmax()]})


def _scores(case: Case) -> pd.DataFrame:
    """Each baseline's scores, beside the pairs' surface features."""
    from sufo_core.reading.baselines import baseline_scores
    from sufo_core.stats.surface import surface_features

    found = surface_features(case.whole.rows, case.splits == "train")
    found[TFIDF] = baseline_scores(case.passages.rows, case.truth, case.splits)
    if case.models and case.models.own and has_torch():
        found.loc[case.splits == "test", COSINE] = _untrained_cosine(case, case.models)
    return found


def _untrained_cosine(case: Case, models: Models) -> np.ndarray:
    """For the test pairs, from the model whose cosine follows the training scores best."""
    from sufo_core.training.classifier import Features
    from sufo_core.training.device import pick_device
    from sufo_core.training.heads import cosines

    device = pick_device(models.device)

    def of(name: str, rows: np.ndarray) -> np.ndarray:
        pretrained = models.load(name)
        model = Features(pretrained.load_weights(), pretrained.tokenizer).to(device)
        tokens = pretrained.tokenize([case.passages.rows[row] for row in rows], apart=True)
        return cosines(model.extract(tokens)[-1])

    train = np.random.default_rng(0).permutation(np.flatnonzero(case.splits == "train"))
    train = train[:COSINE_PAIRS]
    found, scores = {name: of(name, train) for name in models.own}, case.truth[train]
    best = max(found, key=lambda name: float(np.nan_to_num(pearson(found[name], scores))))
    line = np.linalg.lstsq(np.vander(found[best], 2), scores)[0]
    return np.asarray(np.polyval(line, of(best, np.flatnonzero(case.splits == "test"))))
