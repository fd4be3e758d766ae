"""The predictions on a similarity task's test pairs, and the errors of their ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sufo_core.config.categories import OVER, UNDER
from sufo_core.config.models import ENSEMBLE, TFIDF
from sufo_core.study.memory import per_study
from sufo_core.study.pooled import pooled_answers
from sufo_core.study.reader import Study
from sufo_core.tasks import SIMILARITY


@dataclass(frozen=True, eq=False)
class Scored:
    """A task's test pairs, pooled over folds, in the order of their ids."""

    pairs: pd.DataFrame  # by report id: score, and the surface features
    groups: np.ndarray  # (pairs,), equal for pairs that are resampled together
    predictions: dict[str, np.ndarray]  # (seeds, pairs): the models, their ensemble, the baselines
    collapsed_seeds: dict[str, int]


def scored(study: Study, task: str) -> Scored | None:
    """None until a model has finished every fold."""
    return _scored(study.of_kind(SIMILARITY).only(task))


def scored_tasks(study: Study) -> Iterator[tuple[str, Scored]]:
    return ((task, found) for task in study.settings.tasks if (found := scored(study, task)))


@per_study
def _scored(part: Study) -> Scored | None:
    answers = pooled_answers(part)
    if TFIDF not in answers:  # Its table holds the surface features too.
        return None
    predictions, learned, collapsed = {}, [], {ENSEMBLE: 0}
    for model, seeds in answers.items():
        predictions[model] = np.stack([own["predicted"].to_numpy(float) for own in seeds.values()])
        has_learned = np.array([own["learned"].all() for own in seeds.values()])
        collapsed[model] = int((~has_learned).sum())
        if model in part.models and not part.models[model].predictions and has_learned.any():
            learned.append(predictions[model][has_learned].mean(axis=0))
    if learned:
        predictions[ENSEMBLE] = np.mean(learned, axis=0)[None]
    # The ensemble stands between the models and the baselines.
    order = sorted(predictions, key=lambda name: (name not in part.models, name != ENSEMBLE))
    pairs = answers[TFIDF][0].set_index("report_id")
    groups = part.groups[pairs.index].to_numpy()
    return Scored(pairs, groups, {name: predictions[name] for name in order}, collapsed)


def ensemble_errors(study: Study, task: str) -> pd.DataFrame | None:
    """By report id: score, predicted, loss and direction."""
    if (found := scored(study, task)) is None or ENSEMBLE not in found.predictions:
        return None
    errors = found.pairs[["score"]].assign(predicted=found.predictions[ENSEMBLE][0])
    excess = errors["predicted"] - errors["score"]
    return errors.assign(loss=excess**2, direction=np.where(excess > 0, OVER, UNDER))
