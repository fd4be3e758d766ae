"""Analyses a run that has ended, wherever it was trained, and adds it to the study."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sufo_core.pipeline.cache import FEATURES, RANDOM_FEATURES, RESUME, Cache
from sufo_core.pipeline.capture import Capture, ExternalTraining
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.pairs import Pools, pair_tables
from sufo_core.stats.probing import fit_probe, probe_layers
from sufo_core.stats.projection import fit_plane
from sufo_core.stats.rsa import layer_similarity
from sufo_core.stats.scores import early_margin
from sufo_core.stats.sparsity import (
    Head,
    component_probing,
    explained_variance,
    principal_components,
)
from sufo_core.stats.validation import DivergedError, Snapshot, Validation
from sufo_core.study.format import FINE_TUNED, PRETRAINED, RANDOM
from sufo_core.study.run import PerplexityResult, RunRecord
from sufo_core.study.writer import write_run

PACKAGES = ("sufo", "torch", "transformers", "numpy", "scipy", "scikit-learn")
COLLAPSED_SPREAD = 0.001  # of predicted scores, against that of the gold ones


@dataclass(frozen=True)
class Outcome:
    capture: Capture
    history: list[Validation]
    best: Snapshot
    best_epoch: float
    head: Head | None  # None where the trained one cannot be had alone
    random_features: Callable[[], np.ndarray] | None
    perplexity: PerplexityResult
    pools: Pools | None = None  # of a similarity run

    @classmethod
    def from_external(
        cls,
        onlooker: ExternalTraining,
        head: Head | None,
        random_features: Callable[[], np.ndarray] | None,
        perplexity: PerplexityResult = "not measured",
    ) -> Self:
        seen = onlooker.capture, onlooker.history, onlooker.best, onlooker.best_epoch
        return cls(*seen, head, random_features, perplexity)

    seen_by = from_external


def conclude(
    folder: Path, job: Job, finish: Callable[[], Outcome], known: dict[str, Any]
) -> RunRecord:
    """`finish` does whatever training is left, and may raise DivergedError.

    `known` holds what the run's record says however it ends.
    """
    started = time.perf_counter()

    def end(*results: Any, **facts: Any) -> RunRecord:
        measured = {"seconds": round(time.perf_counter() - started, 1), "versions": _versions()}
        record = RunRecord.model_validate(measured | known | facts)
        write_run(folder, job.id.key, record, *results)
        Cache(folder, job.id.key).path(RESUME).unlink(missing_ok=True)
        return record

    try:
        outcome = finish()
    except DivergedError:
        return end({}, status="diverged")

    case, capture, best = job.case, outcome.capture, outcome.best
    last, train = best.features[-1], case.splits == "train"
    plane, grids = fit_plane(last[train]), capture.grids()
    points = plane.project(last)
    placed = case.reports.assign(pc1=points[:, 0], pc2=points[:, 1])
    own_tables, has_learned = (_scored if case.is_scored else _labelled)(
        folder, job, outcome, placed
    )
    tables = capture.dynamics(grids) | own_tables
    tables["history"] = pd.DataFrame(map(asdict, outcome.history), dtype=float).astype(
        {"step": int}
    )
    tables["rsa"] = layer_similarity(capture.pretrained_features, best.features)
    Cache(folder, job.id.pretrained_key).array(FEATURES, lambda: capture.pretrained_features)
    Cache(folder, job.id.key).save(FEATURES, best.features)
    return end(
        *(tables, capture.logits(), grids),
        status="done" if has_learned else "collapsed",
        epochs=capture.epochs,
        best_epoch=outcome.best_epoch,
        explained=tuple(plane.explained),
        head="trained" if outcome.head else "probe",
        perplexity=outcome.perplexity() if callable(outcome.perplexity) else outcome.perplexity,
    )


def _labelled(
    folder: Path, job: Job, outcome: Outcome, placed: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], bool]:
    """A classifier's own tables, and whether it gives more than one label."""
    case, n_labels, last = job.case, job.case.outputs, outcome.best.features[-1]
    train, test = case.splits == "train", case.splits == "test"
    predicted = outcome.best.logits.argmax(axis=1)
    head = outcome.head or fit_probe(last, case.labels, case.splits, n_labels)[1]
    components = principal_components(last[train])
    tables = {
        "predictions": placed.assign(
            predicted=np.array(case.label_names)[predicted],
            margin=early_margin(outcome.capture.logits(), case.labels),
        ),
        "probing": _probing(folder, job, outcome),
        "variance": explained_variance(components),
        "component_probing": component_probing(
            components, last[test], case.labels[test], head, n_labels
        ),
    }
    return tables, bool(np.ptp(predicted[train]))


def _scored(
    folder: Path, job: Job, outcome: Outcome, placed: pd.DataFrame
) -> tuple[dict[str, pd.DataFrame], bool]:
    """A similarity run's own tables, and whether it gives more than one score."""
    assert outcome.pools, "only SUFO's own runs have scores"
    case, predicted = job.case, outcome.best.logits[:, 0].astype(float)
    tables = pair_tables(case, Cache(folder, job.id.pretrained_key), outcome.pools)
    tables["predictions"] = placed.assign(predicted=predicted, margin=-abs(predicted - case.truth))
    return tables, bool(predicted.std() > COLLAPSED_SPREAD * case.truth.std())


def _probing(folder: Path, job: Job, outcome: Outcome) -> pd.DataFrame:
    """What does not depend on the seed is worked out once."""
    case, shared = job.case, Cache(folder, job.id.pretrained_key)

    def probe(features: np.ndarray, stage: str) -> pd.DataFrame:
        found = probe_layers(features, case.labels, case.splits, len(case.label_names))
        return found.assign(stage=stage)

    def untuned() -> pd.DataFrame:
        stages = {PRETRAINED: outcome.capture.pretrained_features}
        if outcome.random_features:
            stages = {RANDOM: shared.array(RANDOM_FEATURES, outcome.random_features)} | stages
        return pd.concat(probe(features, stage) for stage, features in stages.items())

    before = shared.table(f"probing-{case.key}.parquet", untuned)
    return pd.concat([before, probe(outcome.best.features, FINE_TUNED)])


def _versions() -> dict[str, str]:
    versions = {}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
