"""Each model's and baseline's predictions on the test reports, pooled over folds."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from sufo_core.config.models import BASELINES, ENSEMBLE
from sufo_core.stats.scores import commonest, confusion, macro_f1
from sufo_core.stats.summaries import NO_ANSWER
from sufo_core.study.ensemble import ensemble_predictions, probabilities_key
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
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
    predictions: np.ndarray  # (seeds, reports), with -1 for no answer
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
        return np.asarray(np.array([*self.label_names, NO_ANSWER])[commonest(self.predictions)])


def contests(study: Study) -> list[list[Tested]]:
    """For each classification task and variant with results: models, ensemble, baselines."""
    parts = study.of_kind(CLASSIFICATION).parts(answers=True)
    return [found for part in parts if (found := _contest(study.only(*part), *part))]


@per_study
def _contest(part: Study, task: str, variant: str) -> list[Tested]:
    if not (answers := pooled_answers(part)):
        return []
    names, found = part.label_names(task), []
    groups = {name: model.group for name, model in part.models.items()} | {ENSEMBLE: "combined"}
    reports = next(own for seeds in answers.values() for own in seeds.values())
    ids, truth = reports["report_id"], CLASSIFICATION.targets(reports["label"], names)
    report_groups = pd.factorize(part.groups[ids])[0]
    for model, seeds in answers.items():
        predictions = [CLASSIFICATION.targets(own["predicted"], names) for own in seeds.values()]
        tested = Tested(
            task=task,
            variant=variant,
            model=model,
            group=groups.get(model, BASELINE_GROUP),
            label_names=names,
            report_ids=ids.to_numpy(),
            report_groups=report_groups,
            truth=truth,
            seeds=list(seeds),
            predictions=np.stack(predictions),
            collapsed_seeds=sum(not own["learned"].all() for own in seeds.values()),
        )
        found.append(tested)
    return found


def pooled_answers(part: Study) -> dict[str, dict[int, pd.DataFrame]]:
    """By model and seed, the test reports of one task and variant, in the order of their ids.

    Each table has the recorded value, `predicted`, and whether all its folds `learned`. A seed
    counts once it has answered every fold. A collapsed run counts, since leaving it out would
    flatter its model. This is where any source of answers joins the comparisons.
    """
    by_fold: dict[str, dict[int, list[pd.DataFrame]]] = defaultdict(lambda: defaultdict(list))
    for run in part.runs():
        by_fold[run.id.model][run.id.seed].append(run.predictions)
    for baseline in part.baselines:
        if (stored := part.comparison(baseline.key)) is not None:
            for name in stored.columns.intersection(list(BASELINES)):
                by_fold[name][0].append(stored.assign(predicted=stored[name]))
            for name, given in part.answers(baseline.task).items():
                by_fold[name][0].append(_answered(part, baseline.task, stored, given))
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


def _answered(part: Study, task: str, tested: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """A fold's test reports with a column's answers. A missing score is taken as the mean one."""
    predicted = tested["report_id"].map(given["predicted"])
    if part.kind(task) is not CLASSIFICATION:
        others = pd.Series(part.labels(task)).drop(tested["report_id"]).astype(float)
        predicted = pd.to_numeric(predicted.mask(predicted == "")).fillna(others.mean())
    return tested.assign(predicted=predicted)


@per_study
def pooled_probabilities(part: Study) -> dict[str, np.ndarray]:
    """By model, (seeds, test reports, labels) of one task and variant, in the order of `Tested`.

    A model is left out unless it has probabilities for every test report.
    """
    by_fold: dict[tuple[str, int], list[pd.Series]] = defaultdict(list)
    for run in part.runs():
        if (logits := _kept_logits(run)) is not None:
            own = pd.Series(list(scipy.special.softmax(logits, axis=1)), run.predictions.index)
            test = run.in_split("test")
            by_fold[run.id.model, run.id.seed].append(own[test.index].set_axis(test["report_id"]))
    for baseline in part.baselines:
        if (stored := part.comparison(probabilities_key(baseline.key))) is not None:
            test = stored[stored["split"] == "test"].set_index("report_id")
            for name in test.columns.intersection(list(BASELINES)):
                by_fold[name, 0].append(test[name])
    found = {}
    for one in (one for contest in contests(part) for one in contest):
        if (given := part.answers(one.task).get(one.model)) is not None:
            by_fold[one.model, 0] = [given["probabilities"][given["probabilities"].map(len) > 0]]
        if all(folds := [by_fold[one.model, seed] for seed in one.seeds]):
            seeds = [pd.concat(own).reindex(one.report_ids) for own in folds]
            if all(own.notna().all() for own in seeds):
                found[one.model] = np.array([np.stack(own.tolist()) for own in seeds], dtype=float)
    return found


def _kept_logits(run: Run) -> np.ndarray | None:
    """Format 1 has them only if the kept checkpoint was at the end of an epoch."""
    with suppress(FileNotFoundError):
        return run.best_logits()
    epochs, kept = run.record.epochs, run.record.best_epoch
    return run.logits()[epochs.index(kept)] if kept is not None and kept in epochs else None
