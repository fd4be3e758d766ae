"""The ensemble of a labelled task: a weighted mean of the models' and baselines' probabilities."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from sufo_core.config.models import L1_NGRAMS, TFIDF
from sufo_core.corpus.labels import label_indices
from sufo_core.hashing import digest
from sufo_core.study.reader import Run, Study

# The weights before any validation report is seen, and how many reports they count for. The
# fine-tuned models share what the baselines leave.
BASELINE_WEIGHTS = {L1_NGRAMS: 0.3, TFIDF: 0.1}
PRIOR_REPORTS = 20
ROUNDS = 50


def probabilities_key(baseline_key: str) -> str:
    """Of the table with each linear baseline's probabilities for a fold's held-out reports."""
    return digest("probabilities", baseline_key)


def ensemble_predictions(study: Study, task: str, variant: str) -> list[pd.DataFrame]:
    """Test rows (report_id, split, label, predicted) for each fold in which a model learned."""
    part, names, folds = study.only(task, variant), study.label_names(task), []
    for baseline in part.baselines:
        runs = [run for run in part.runs(learned_only=True) if run.id.fold == baseline.fold]
        runs = [run for run in runs if (run.folder / "best_logits.npy").exists()]  # not format 1
        held_out = study.comparison(probabilities_key(baseline.key))
        if runs and held_out is not None:
            members, prior = _members(runs, held_out)
            is_test = (held_out["split"] == "test").to_numpy()
            labels = label_indices(held_out["label"][~is_test], names)
            weights = mixture_weights(members[:, ~is_test], labels, prior)
            answers = np.tensordot(weights, members[:, is_test], 1).argmax(axis=1)
            tested = held_out.loc[is_test, ["report_id", "split", "label"]]
            folds.append(tested.assign(predicted=np.array(names)[answers]))
    return folds


def mixture_weights(members: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(members,), by expectation maximisation, from probabilities (members, reports, labels)."""
    likelihoods, weights = members[:, np.arange(len(labels)), labels] + 1e-9, prior
    for _ in range(ROUNDS):
        shares = weights[:, None] * likelihoods
        counts = (shares / shares.sum(axis=0)).sum(axis=1) + PRIOR_REPORTS * prior
        weights = counts / counts.sum()
    return weights


def _members(runs: Sequence[Run], held_out: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities (members, reports, labels), each model a mean of its seeds; and the prior."""
    by_model: dict[str, list[np.ndarray]] = {}
    for run in runs:
        rows = pd.Index(run.predictions["report_id"]).get_indexer(pd.Index(held_out["report_id"]))
        logits = run.best_logits()[rows]
        by_model.setdefault(run.id.model, []).append(scipy.special.softmax(logits, axis=1))
    members = [np.mean(seeds, axis=0) for seeds in by_model.values()]
    prior = [(1 - sum(BASELINE_WEIGHTS.values())) / len(members)] * len(members)
    members += [np.stack(held_out[name].tolist()) for name in BASELINE_WEIGHTS]
    return np.stack(members), np.array([*prior, *BASELINE_WEIGHTS.values()])
