"""Brings a study folder up to date with its study file."""

from pathlib import Path

from sufo_core.corpus.reports import Corpus
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.plan import make_plan
from sufo_core.study.format import MANIFEST, RUNS
from sufo_core.study.reader import Study
from sufo_core.study.writer import claim, prune_cache, write_inputs


def run_study(corpus: Corpus, folder: Path, *, device: str, progress: bool) -> None:
    models = Models(corpus)
    with claim(folder):
        earlier = Study(folder) if (folder / MANIFEST).exists() else None
        plan = make_plan(corpus, models, earlier)
        missing = {
            job.id.key: job for job in plan.jobs if not (folder / RUNS / job.id.key).exists()
        }
        # A model that cannot work is refused before the study changes.
        for job in missing.values():
            models.load(job.id.model)
        write_inputs(folder, plan.manifest, plan.tables)
        if missing:
            from sufo_core.pipeline.execute import execute

            jobs, settings = list(missing.values()), corpus.settings.training
            execute(folder, jobs, models, settings, device=device, visible=progress)
        prune_cache(folder, {key for job in plan.jobs for key in (job.id.key, job.pretrained_key)})
