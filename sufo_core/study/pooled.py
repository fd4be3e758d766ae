"""Each model's and baseline's predictions on the test reports, pooled over folds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sufo_core.config.models import BASELINES, ENSEMBLE
from sufo_core.stats.scores import commonest, confusion, macro_f1
from sufo_core.study.ensemble import ensemble_predictions
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

BASELINE_GROUP = "baseline"


@dataclass(frozen=True, eq=False)
class Tested:
    """Reports are in the order of their ids, so that models line up."""

    task: str
    variant: str
    model: str
    group: str  # of models, by their pre-training
    label_names: list[str]
    report_ids: np.ndarray
    report_groups: np.ndarray  # (reports,), equal for reports that are resampled together
    truth: np.ndarray  # (reports,)
    seeds: list[int]
    predictions: np.ndarray  # (seeds, reports)
    collapsed_seeds: int

    @property
    def names(self) -> dict[str, str]:
        return {"task": self.task, "variant": self.variant, "model": self.model}

    @cached_property
    def counts(self) -> np.ndarray:
        """A confusion matrix for each seed."""
        return confusion(self.truth, self.predictions, len(self.label_names))

    @cached_property
    def macro_f1(self) -> pd.Series:
        return pd.Series(macro_f1(self.counts), index=self.seeds)

    @cached_property
    def usual(self) -> np.ndarray:
        """The label that most seeds give each report."""
        return np.asarray(np.array(self.label_names)[commonest(self.predictions)])


def contests(study: Study) -> list[list[Tested]]:
    """For each classification task and variant with results: models, ensemble, baselines."""
    parts = study.of_kind(CLASSIFICATION).parts()
    return [found for part in parts if (found := _contest(study.only(*part), *part))]


@per_study
def _contest(part: Study, task: str, variant: str) -> list[Tested]:
    names, found = part.label_names(task), []
    groups = {name: model.group for name, model in part.models.items()} | {ENSEMBLE: "combined"}
    for model, seeds in pooled_answers(part).items():
        first = next(iter(seeds.values()))
        predictions = [CLASSIFICATION.targets(own["predicted"], names) for own in seeds.values()]
        tested = Tested(
            task=task,
            variant=variant,
            model=model,
            group=groups.get(model, BASELINE_GROUP),
            label_names=names,
            report_ids=first["report_id"].to_numpy(),
            report_groups=pd.factorize(part.groups[first["report_id"]])[0],
            truth=CLASSIFICATION.targets(first["label"], names),
            seeds=list(seeds),
            predictions=np.stack(predictions),
            collapsed_seeds=sum(not own["learned"].all() for own in seeds.values()),
        )
        found.append(tested)
    return found


def pooled_answers(part: Study) -> dict[str, dict[int, pd.DataFrame]]:
    """By model and seed, the test reports of one task and variant, in the order of their ids.

    Each table has the recorded value, `predicted`, and whether all its folds `learned`. A seed counts
    once it has answered every fold. A collapsed run counts, since leaving it out would flatter
    its model. This is where any source of answers joins the comparisons.
    """
    by_fold: dict[str, dict[int, list[pd.DataFrame]]] = defaultdict(lambda: defaultdict(list))
    for run in part.runs():
        by_fold[run.id.model][run.id.seed].append(run.predictions)
    for baseline in part.baselines:
        if (stored := part.comparison(baseline.key)) is not None:
            for name in stored.columns.intersection(list(BASELINES)):
                by_fold[name][0].append(stored.assign(predicted=stored[name]))
    for task, variant in part.of_kind(CLASSIFICATION).parts():
        by_fold[ENSEMBLE][0] = ensemble_predictions(part, task, variant)
    collapsed = {(run.id.model, run.id.seed) for run in part.runs() if not run.has_learned}
    found: dict[str, dict[int, pd.DataFrame]] = {}
    for model in (*part.models, ENSEMBLE, *BASELINES):
        for seed, folds in by_fold[model].items():
            if len(folds) == (part.settings.training.folds or 1):
                pooled = pd.concat(folds)
                test = pooled[pooled["split"] == "test"].sort_values("report_id")
                learned = (model, seed) not in collapsed
                found.setdefault(model, {})[seed] = test.assign(learned=learned)
    # Baselines alone compare with nothing.
    return found if found.keys() & part.models.keys() else {}
