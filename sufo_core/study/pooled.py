"""Each model's and baseline's predictions on the test reports, pooled over folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sufo_core.config.models import BASELINES
from sufo_core.corpus.labels import label_indices
from sufo_core.stats.scores import commonest, confusion, macro_f1
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

BASELINE_GROUP = "baseline"


@dataclass(frozen=True, eq=False)
class Tested:
    """Reports are in the order of their ids, so that models line up."""

    task: str
    variant: str
    model: str
    group: str
    label_names: list[str]
    report_ids: np.ndarray
    report_groups: np.ndarray
    truth: np.ndarray  # (reports,)
    seeds: list[int]
    predictions: np.ndarray  # (seeds, reports)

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
    """For each task and variant with results: its models, then its baselines."""
    parts = study.labelled().parts()
    return [found for part in parts if (found := _contest(study.only(*part), *part))]


@per_study
def _contest(study: Study, task: str, variant: str) -> list[Tested]:
    by_model: dict[str, dict[int, list[pd.DataFrame]]] = defaultdict(lambda: defaultdict(list))
    for run in study.runs():
        test = run.predictions[run.predictions["split"] == "test"]
        by_model[run.id.model][run.id.seed].append(test)
    for stored in (study.comparison(baseline.key) for baseline in study.baselines):
        if stored is None:
            continue
        for name in BASELINES:
            by_model[name][0].append(stored.assign(predicted=stored[name]))
    found = list(_pool(study, task, variant, by_model))
    # Baselines alone compare with nothing.
    return found if any(one.model not in BASELINES for one in found) else []


def _pool(
    study: Study, task: str, variant: str, by_model: dict[str, dict[int, list[pd.DataFrame]]]
) -> Iterator[Tested]:
    names, folds = study.label_names(task), study.settings.training.folds or 1
    groups = {name: model.group for name, model in study.models.items()}
    for model, group in (groups | dict.fromkeys(BASELINES, BASELINE_GROUP)).items():
        # A seed that lacks a fold was not tested on every report.
        whole = {
            seed: pd.concat(tables).sort_values("report_id")
            for seed, tables in by_model[model].items()
            if len(tables) == folds
        }
        if whole:
            first = next(iter(whole.values()))
            yield Tested(
                *(task, variant, model, group, names),
                report_ids=first["report_id"].to_numpy(),
                report_groups=study.groups[first["report_id"]].to_numpy(),
                truth=label_indices(first["label"], names),
                seeds=list(whole),
                predictions=np.stack(
                    [label_indices(t["predicted"], names) for t in whole.values()]
                ),
            )
