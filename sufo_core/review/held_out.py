"""A model's answers on reports that it did not train on, judged by the reviewed labels."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from sufo_core.config.models import L1_NGRAMS
from sufo_core.corpus.labels import label_indices
from sufo_core.review.summary import study_finals
from sufo_core.study.ensemble import probabilities_key
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.tasks import CLASSIFICATION


def joint_confidence(
    answers: np.ndarray, probabilities: np.ndarray, linear: np.ndarray | None
) -> np.ndarray:
    """(reports,): the mean of the model's and the linear model's probability of the answer.

    The answers are indices, and the probabilities (reports, labels). A transformer is nearly as
    sure of its mistakes as of the rest, and the linear model seldom makes the same ones.
    """
    both = probabilities if linear is None else (probabilities + linear) / 2
    return np.asarray(both[np.arange(len(answers)), answers], dtype=float)


@per_study
def candidates(study: Study, task: str) -> list[list[Run]]:
    """The folds of each model and seed that learned them all, the best on validation first."""
    kind, by_seed = study.kind(task), dict[tuple[str, int], list[Run]]()
    for run in study.only(task).runs(learned_only=True):
        by_seed.setdefault((run.id.model, run.id.seed), []).append(run)

    def merit(runs: list[Run]) -> float:
        validation = pd.concat(run.in_split("validation") for run in runs)
        return float(np.nan_to_num(kind.metrics(validation, study.label_names(task))[kind.metric]))

    whole = (runs for runs in by_seed.values() if len(runs) == (study.settings.training.folds or 1))
    return sorted(whole, key=merit, reverse=True)


def held_out_answers(study: Study, runs: list[Run]) -> pd.DataFrame:
    """By report id: split, fold, group, predicted, the recorded value and, for labels, confidence.

    With folds these are the test reports, which is all of them. Without, they are the validation
    and test reports. A label that a final verdict corrects stands corrected.
    """
    task = runs[0].id.task
    answers = _uncorrected(study, tuple(runs))
    corrected = {
        report_id: final.deciding.corrected_label
        for (own, report_id), final in study_finals(study).items()
        if own == task and final.deciding and not final.is_stale
        if final.deciding.corrected_label is not None
    }
    return answers.assign(
        label=[corrected.get(str(one), own) for one, own in answers["label"].items()]
    )


@per_study
def _uncorrected(study: Study, runs: tuple[Run, ...]) -> pd.DataFrame:
    splits = ["test"] if study.settings.training.folds else ["validation", "test"]
    parts = []
    for run in runs:
        rows = run.predictions["split"].isin(splits).to_numpy()
        own = run.predictions[rows].set_index("report_id").assign(fold=run.id.fold)
        if run.kind is CLASSIFICATION and (run.folder / "best_logits.npy").exists():
            answers = label_indices(own["predicted"], study.label_names(run.id.task))
            probabilities = softmax(run.best_logits()[rows], axis=1)
            own["confidence"] = joint_confidence(
                answers, probabilities, _linear(study, run, own.index)
            )
        parts.append(own)
    pooled = pd.concat(parts)
    return pooled.assign(group=pd.factorize(study.groups[pooled.index])[0])


def _linear(study: Study, run: Run, ids: pd.Index) -> np.ndarray | None:
    """None in a study from before that baseline."""
    key = next(one.key for one in study.only(run.id.task).baselines if one.fold == run.id.fold)
    stored = study.comparison(probabilities_key(key))
    return (
        None
        if stored is None
        else np.stack(stored.set_index("report_id").loc[ids, L1_NGRAMS].tolist())
    )
