"""Stores a run that has ended, wherever it was trained, with its analyses."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Tables
from sufo_core.analyses.registry import ANALYSES
from sufo_core.analyses.run_data import RunData
from sufo_core.failures import cause
from sufo_core.pipeline.capture import Capture, ExternalTraining
from sufo_core.pipeline.jobs import Job
from sufo_core.stats.probing import LinearHead
from sufo_core.stats.projection import fit_plane
from sufo_core.stats.sparsity import Head
from sufo_core.stats.validation import DivergedError, Snapshot, Validation
from sufo_core.study.cache import FEATURES, HEAD, RESUME, Cache
from sufo_core.study.format import FINE_TUNED, PRETRAINED
from sufo_core.study.run import PerplexityResult, RunRecord
from sufo_core.study.writer import write_run
from sufo_core.training.process import release_memory

PACKAGES = ("sufo", "torch", "transformers", "numpy", "scipy", "scikit-learn")

Extract = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Outcome:
    """What a training gave. Its functions need the model, and may fail without losing the run."""

    capture: Capture
    history: list[Validation]
    best: Snapshot
    best_epoch: float
    head: Head | None  # None where the trained one cannot be had alone
    random_features: Extract | None
    perplexity: Callable[[], PerplexityResult] | None = None
    # Of a similarity run, by stage: (layers, POOLS, analysed pairs, width).
    pools: dict[str, Extract] = field(default_factory=dict)

    @classmethod
    def from_external(
        cls,
        training: ExternalTraining,
        head: Head | None,
        random_features: Extract | None,
        perplexity: Callable[[], PerplexityResult] | None = None,
    ) -> Self:
        return cls(
            capture=training.capture,
            history=training.history,
            best=training.best,
            best_epoch=training.best_epoch,
            head=head,
            random_features=random_features,
            perplexity=perplexity,
        )


def conclude(
    folder: Path, job: Job, finish: Callable[[], Outcome], known: dict[str, Any]
) -> RunRecord:
    """`finish` does whatever training is left, and may raise DivergedError.

    `known` holds what the run's record says however it ends.
    """
    started = time.perf_counter()

    def end(
        facts: dict[str, Any],
        tables: Tables,
        arrays: dict[str, np.ndarray],
        grids: dict[str, np.ndarray],
    ) -> RunRecord:
        measured = {"seconds": round(time.perf_counter() - started, 1), "versions": _versions()}
        record = RunRecord.model_validate(measured | known | facts)
        write_run(folder, job.id.key, record, tables, arrays, grids)
        Cache(folder, job.id.key).path(RESUME).unlink(missing_ok=True)
        return record

    try:
        outcome = finish()
    except DivergedError:
        return end({"status": "diverged"}, {}, {}, {})

    case, capture, best = job.case, outcome.capture, outcome.best
    kind = case.kind
    last, train = best.features[-1], case.splits == "train"
    plane, grids, logits = fit_plane(last[train]), capture.grids(), capture.logits()
    points = plane.project(last)
    tables = {
        "predictions": case.reports.assign(
            pc1=points[:, 0],
            pc2=points[:, 1],
            predicted=kind.answers(best.logits, case.label_names),
            margin=kind.margins(logits, best.logits, case.truth),
        ),
        "history": pd.DataFrame(map(asdict, outcome.history), dtype=float).astype({"step": int}),
    }
    has_learned = kind.has_learned(best.logits[train], case.truth[train])
    facts: dict[str, Any] = {
        "status": "done" if has_learned else "collapsed",
        "epochs": capture.epochs,
        "best_epoch": outcome.best_epoch,
        "explained": tuple(plane.explained),
        "head": "trained" if outcome.head else "probe",
    }
    run = RunData(
        id=job.id,
        study_folder=folder,
        label_names=case.label_names,
        reports=case.reports,
        epochs=capture.epochs,
        grid=grids.__getitem__,
        copies=lambda: case.copy_of,
        texts=lambda: case.whole.rows,
        has_head=outcome.head is not None,
        live_head=outcome.head,
        extract_random=outcome.random_features,
    )
    _store_features(run, outcome)
    if outcome.perplexity:
        with _optional("Perplexity", folder):
            facts["perplexity"] = outcome.perplexity()
    for analysis in (one for one in ANALYSES if kind in one.kinds):
        with _optional(analysis.title, folder):
            found = analysis.complete(analysis.compute(run))
            tables |= {analysis.file_name(name): table for name, table in found.items()}
    return end(facts, tables, {"logits": logits, "best_logits": best.logits}, grids)


def _store_features(run: RunData, outcome: Outcome) -> None:
    """Keep all that the analyses read, so that they can be worked out again without the model."""
    run.cache(PRETRAINED).array(FEATURES, lambda: outcome.capture.pretrained_features)
    run.cache(FINE_TUNED).save(FEATURES, outcome.best.features)
    if isinstance(outcome.head, LinearHead):
        run.cache(FINE_TUNED).save_bundle(HEAD, asdict(outcome.head))
    for stage in list(outcome.pools):  # Each lets go of its model before the next loads one.
        with _optional("Pooling the pairs' tokens", run.study_folder):
            run.cache(stage).array(run.pools_name, outcome.pools.pop(stage))
        release_memory()


@contextmanager
def _optional(title: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError:  # A full disk stops the study, which then goes on from its saved state.
        raise
    except Exception as error:
        print(f"{title} failed ({cause(error, folder)}). The run is kept.", file=sys.stderr)


def _versions() -> dict[str, str]:
    versions = {}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
