"""Brings a study folder up to date with its study file."""

import shutil
import sys
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from sufo_core.corpus.reports import Corpus, read_corpus
from sufo_core.errors import SufoError, some
from sufo_core.pipeline.analyse import analyse
from sufo_core.pipeline.baselines import fit_baselines
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.options import Options
from sufo_core.pipeline.plan import Plan, make_plan
from sufo_core.pipeline.succession import Succession, succession
from sufo_core.queue.gather import evidence_chores
from sufo_core.study import cache
from sufo_core.study.format import MANIFEST, MODELS, RUNS, comparison_path
from sufo_core.study.manifest import Recording, read_manifest
from sufo_core.study.reader import Study
from sufo_core.study.writer import claim
from sufo_core.training.process import tune_process


def run_study(corpus: Corpus, folder: Path, options: Options) -> None:
    tune_process()
    if not (corpus.settings.models or _recordings(folder)):
        raise SufoError(f"{corpus.study_file} names no model. Add a [models.NAME] section.")
    with claim(folder):
        step = succession(corpus, folder, force=options.force)
        again = _forget_runs_without_weights(step.earlier) if options.retrain else set()
        models = Models(
            corpus, options.trust_model_code, "auto" if options.is_spread else options.device
        )
        plan = _plan(corpus, models, step)
        missing = {
            job.id.key: job
            for job in plan.jobs
            if job.id.key in again or not (folder / RUNS / job.id.key).exists()
        }
        failures = _carry_out(corpus, models, step, plan, list(missing.values()), options)
        analyse(folder)
        kept = [*plan.manifest.runs, *(recording.run for recording in plan.manifest.recordings)]
        cache.prune(folder, kept)
    if failures:
        raise SufoError(
            f"{len(failures)} of {len(missing)} runs failed, and the others are in the study. The "
            f"same command tries these again: {some(failures, 3)}."
        )


def _carry_out(
    corpus: Corpus,
    models: Models,
    step: Succession,
    plan: Plan,
    missing: list[Job],
    options: Options,
) -> list[str]:
    """Returns a line for each run that failed."""
    chores = [] if missing else _begin(corpus, step, plan)
    if not (missing or chores):
        return []
    from sufo_core.pipeline import cluster
    from sufo_core.pipeline.execute import checked_work
    from sufo_core.pipeline.side_by_side import Crew

    how = models, corpus.settings.training, "cpu" if options.is_spread else options.device
    with closing(Crew(step.folder, *how)) as crew:
        if not missing:
            return crew.do(chores, [], visible=False)
        # A model or a cluster that cannot work is refused before the study changes.
        jobs = [(job, checked_work(job, *how)) for job in missing]
        with cluster.connect(options) if options.is_spread else nullcontext() as client:
            for job in missing:  # Only one that is trained again has a folder.
                shutil.rmtree(step.folder / RUNS / job.id.key, ignore_errors=True)
            failures = crew.do(
                _begin(corpus, step, plan), [] if client else jobs, visible=options.progress
            )
            if client:
                return cluster.spread(client, corpus.study_file, step.folder, jobs, options)
            return failures


def require_plannable(corpus: Corpus, folder: Path) -> None:
    """Raises now whatever would stop `add_recording` later."""
    _plan(corpus, Models(corpus), succession(corpus, folder))


def add_recording(corpus: Corpus, folder: Path, recording: Recording) -> None:
    """List a run that is already written, in a folder that the caller has claimed."""
    # Hours may have passed, and an older table must not replace a newer one.
    try:
        step = succession(latest := read_corpus(corpus.study_file), folder)
        corpus = latest
    except SufoError:
        step = succession(corpus, folder, force=True)  # It was checked before the training.
    plan = _plan(corpus, Models(corpus), step, recording)
    for chore in _begin(corpus, step, plan):
        chore()
    analyse(folder)


def _plan(corpus: Corpus, models: Models, step: Succession, new: Recording | None = None) -> Plan:
    recordings = [*_recordings(step.folder), *filter(None, [new])]
    latest = {(one.run.task, one.run.model, one.run.seed): one for one in recordings}
    plan = make_plan(corpus, models, step.earlier, list(latest.values()))
    if aside := {one.run.model for one in latest.values() if one.run not in plan.manifest.runs}:
        print(
            f"Recorded runs of {some(sorted(aside))} are set aside: their task's reports have "
            "changed, or the study file has taken their name. Undoing that brings them back.",
            file=sys.stderr,
        )
    return plan


def _forget_runs_without_weights(study: Study | None) -> set[str]:
    """Returns their keys. Their results stay until it is known that they can be trained again."""
    if study is None:
        return set()
    own = (run.id.key for run in study.runs() if run.id.origin == "sufo")
    lacking = {key for key in own if not (study.folder / MODELS / key).exists()}
    study.ended = [run for run in study.ended if run.id.key not in lacking]
    return lacking


def _recordings(folder: Path) -> list[Recording]:
    return read_manifest(folder).recordings if (folder / MANIFEST).exists() else []


def _begin(corpus: Corpus, step: Succession, plan: Plan) -> list[Callable[[], None]]:
    """Write the inputs. Returns the fits of linear models that are lacking, the queue's first."""
    folder = step.folder
    step.take(corpus, plan.manifest, plan.tables)
    return evidence_chores(Study(folder), corpus) + [
        partial(fit_baselines, folder, baseline.key, case)
        for baseline, case in zip(plan.manifest.baselines, plan.cases, strict=True)
        if not comparison_path(folder, baseline.key).exists()
    ]
