"""Keeps the runs of a task that was finished in format 1, for as long as nothing in it changes.

Today's reader and training would give them other keys, and so an upgrade would train them again.
"""

from dataclasses import dataclass, replace

import pandas as pd

from sufo_core.config.training import Training
from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest
from sufo_core.pipeline.cases import task_cases
from sufo_core.pipeline.jobs import Job, variant_jobs
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.reading import FoldReading, Reading
from sufo_core.reading.fitting import CrossFitted, cross_fitting_parts
from sufo_core.reading.reader import Reader
from sufo_core.study.reader import Study
from sufo_core.study.run import RunId

KEYED_SETTINGS = {
    *("epochs", "learning_rate", "layer_decay", "batch_size", "weight_decay", "epsilon"),
    *("warmup", "validate_every", "select_by", "attention_dropout"),
}
DEFAULT_EPOCHS = 5


@dataclass(frozen=True)
class FinishedTask:
    reading: Reading
    runs: dict[tuple[object, ...], RunId]  # by their columns

    def job(self, job: Job) -> Job:
        return replace(job, id=self.runs.get(tuple(job.id.columns().values()), job.id))


def finished_in_format_1(
    corpus: Corpus, task: str, splits: pd.DataFrame, models: Models, earlier: Study
) -> FinishedTask | None:
    """None unless the study has every run that the task asks for, under the key of format 1."""
    training, record = corpus.settings.training, earlier.manifest.tasks.get(task)
    if not (record and earlier.manifest.first_format == 1 and _reads_alike(corpus, task, earlier)):
        return None
    passages = {one: earlier.passages(task, one) for one in corpus.tasks[task].labels.index}
    reader = Reader(training.max_tokens, tuple(corpus.settings.tasks[task].focus))
    folds = [
        FoldReading(CrossFitted([reader], cross_fitting_parts(corpus, own)), passages)
        for _, own in splits.groupby("fold")
    ]
    recipe = training.model_dump(include=KEYED_SETTINGS)
    recipe["epochs"] = training.epochs or DEFAULT_EPOCHS
    ended, runs = {run.id.key: run for run in earlier.ended}, {}
    for case in task_cases(corpus, task, splits, folds):
        for job in variant_jobs(corpus, models, [case]):
            if (name := job.id.model) in models.own:
                model, is_hub = corpus.settings.models[name], name in models.commits
                identity = (
                    digest(model.source, model.revision) if is_hub else models.identities[name]
                )
                key = digest(digest(identity, case.passages.key), case.key, recipe, job.id.seed)
                if key not in ended or ended[key].record.model_revision != models.commits.get(name):
                    return None
                kept = {"key": key, "pretrained_key": ended[key].id.pretrained_key}
                runs[tuple(job.id.columns().values())] = job.id.model_copy(update=kept)
    reading = Reading(record.passages, folds, record.learned_terms)
    return FinishedTask(reading, runs) if runs else None


def _reads_alike(corpus: Corpus, task: str, earlier: Study) -> bool:
    """Whether all that those keys lack is as it was, or else as the recipe has it."""
    now, then = corpus.settings.training, earlier.settings.training
    usual = Training.model_validate(now.model_dump(include={"recipe"}, exclude_unset=True))
    return (
        corpus.settings.tasks[task].focus == earlier.settings.tasks[task].focus
        and (now.max_tokens, now.read == "start") == (then.max_tokens, then.read == "start")
        and not any(model.loading for model in corpus.settings.models.values())
        and all(
            getattr(now, name) == getattr(usual, name)
            for name in ("pairs", "head", "balance", "label_smoothing", "read_from", "lowercase")
        )
        and corpus.reports["text"].equals(earlier.reports["text"])
    )
