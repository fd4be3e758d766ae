"""Trains and analyses the runs that a study lacks."""

import shutil
import time
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.analysis.projection import fit_plane
from sufo_core.analysis.rsa import layer_similarity
from sufo_core.corpus.study_file import Training
from sufo_core.files import new_folder
from sufo_core.pipeline.capture import Capture
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.plan import Job
from sufo_core.pipeline.progress import Progress
from sufo_core.study.format import CACHE, RunRecord
from sufo_core.study.writer import write_run
from sufo_core.training.device import pick_device
from sufo_core.training.finetune import (
    DivergedError,
    Examples,
    FineTuning,
    Snapshot,
    expected_work,
)

PACKAGES = ("sufo", "torch", "transformers", "numpy", "scipy")
FEATURES = "features.npy"


def execute(
    folder: Path, jobs: list[Job], models: Models, settings: Training, *, device: str, visible: bool
) -> None:
    processor = pick_device(device)
    works = [expected_work(settings, job.splits) for job in jobs]
    costs = [work * _cost_of_report(job, models) for job, work in zip(jobs, works, strict=True)]
    with closing(Progress(sum(costs), visible=visible)) as progress:
        for number, (job, work, cost) in enumerate(zip(jobs, works, costs, strict=True), start=1):
            run = job.id
            fold = f", fold {run.fold}" if settings.folds else ""
            title = f"[{number}/{len(jobs)}] {run.task}, {run.model}, seed {run.seed}{fold}"
            progress.start_run(title, work, cost)
            record = _run_job(folder, job, models, settings, processor, progress)
            progress.end_run(f"{record.status} in {record.seconds:.0f} s on {record.device}")


def _cost_of_report(job: Job, models: Models) -> float:
    """In proportion to the time of one forward pass, so that unlike runs share one bar."""
    config = models.load(job.id.model).config
    characters = sum(map(len, job.texts)) / len(job.texts)
    return float(characters * config.num_hidden_layers * config.hidden_size**2)


def _run_job(
    folder: Path, job: Job, models: Models, settings: Training, device: str, progress: Progress
) -> RunRecord:
    started = time.perf_counter()
    pretrained = models.load(job.id.model)
    examples = Examples(
        pretrained.tokenize(job.texts), job.labels, job.splits, len(job.label_names)
    )
    tuning = FineTuning(
        pretrained, examples, settings, seed=job.id.seed, device=device, advance=progress.advance
    )

    def record(**outcome: object) -> RunRecord:
        return RunRecord.model_validate(
            outcome
            | {
                "learning_rate": tuning.learning_rate,
                "seconds": round(time.perf_counter() - started, 1),
                "device": device,
                "model_revision": pretrained.revision,
                "versions": {package: version(package) for package in PACKAGES},
            }
        )

    capture = Capture(job)
    progress.stage("epoch 0")
    before = _pretrained_snapshot(folder / CACHE / job.pretrained_key, tuning)
    capture.add_epoch(before.features, before.logits)
    try:
        for epoch in range(1, settings.epochs + 1):
            progress.stage(f"epoch {epoch}/{settings.epochs}")
            snapshot = tuning.train_epoch()
            capture.add_epoch(snapshot.features, snapshot.logits)
    except DivergedError:
        ended = record(status="diverged")
        write_run(folder, job.id.key, ended, {}, {})
        return ended

    progress.stage("analysing")
    best = tuning.best_snapshot()
    train = job.splits == "train"
    plane = fit_plane(best.features[-1, train])
    tables = capture.dynamics() | {
        "predictions": capture.predictions(plane, best.features, best.logits),
        "rsa": layer_similarity(before.features, best.features),
        "history": pd.DataFrame(map(asdict, tuning.history)),
    }
    shutil.rmtree(folder / CACHE / job.id.key, ignore_errors=True)
    with new_folder(folder / CACHE / job.id.key) as cache:
        np.save(cache / FEATURES, best.features)
        tuning.save_best_weights(cache / "weights.safetensors")
    ended = record(
        status="done" if np.ptp(best.logits[train].argmax(axis=1)) else "collapsed",
        best_epoch=tuning.best.epoch,
        explained=tuple(plane.explained),
    )
    write_run(folder, job.id.key, ended, tables, capture.arrays())
    return ended


def _pretrained_snapshot(cache: Path, tuning: FineTuning) -> Snapshot:
    """Epoch 0, whose features every seed and fold of the same texts shares."""
    if (cache / FEATURES).exists():
        return tuning.snapshot(np.load(cache / FEATURES, allow_pickle=False))
    snapshot = tuning.snapshot()
    shutil.rmtree(cache, ignore_errors=True)
    with new_folder(cache) as partial:
        np.save(partial / FEATURES, snapshot.features)
    return snapshot
