"""Works out a study's inputs and runs, keeping what an earlier version of it settled."""

from dataclasses import dataclass
from importlib.metadata import version
from itertools import product

import numpy as np
import pandas as pd

from sufo_core.corpus.passages import Span, choose_passages, model_input
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import split_task
from sufo_core.hashing import digest
from sufo_core.pipeline.models import Models
from sufo_core.study.format import Manifest, RunId, TaskRecord
from sufo_core.study.reader import Study

# These reach a run through its seed, splits and texts, which its key holds already.
INDIRECT_SETTINGS = {"recipe", "seeds", "folds", "max_tokens", "read"}


@dataclass(frozen=True)
class Job:
    """All that one run needs."""

    id: RunId
    reports: pd.DataFrame  # report_id, split, label
    texts: list[str]
    label_names: list[str]
    pretrained_key: str  # the same for runs whose features at epoch 0 are the same

    @property
    def labels(self) -> np.ndarray:
        return pd.Index(self.label_names).get_indexer(pd.Index(self.reports["label"]))

    @property
    def splits(self) -> np.ndarray:
        return self.reports["split"].to_numpy(str)


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    jobs: list[Job]


def make_plan(corpus: Corpus, models: Models, earlier: Study | None) -> Plan:
    records, jobs = {}, []
    parts: dict[str, list[pd.DataFrame]] = {}
    for task, labelled in corpus.tasks.items():
        scheme, splits = _splits(corpus, task, earlier)
        passages_key, passages = _passages(corpus, task, models, earlier)
        records[task] = TaskRecord(
            labels=labelled.names, split_scheme=scheme, passages=passages_key
        )
        jobs += _jobs(corpus, task, models, splits, passages)
        spans = [(report_id, *span) for report_id, mine in passages.items() for span in mine]
        for name, table in {
            "labels": labelled.labels.reset_index(name="label"),
            "left_out": labelled.left_out.reset_index(name="reason").astype("str"),
            "splits": splits,
            "passages": pd.DataFrame(spans, columns=["report_id", "start", "end"]),
        }.items():
            parts.setdefault(name, []).append(table.assign(task=task)[["task", *table.columns]])

    reports = corpus.reports[["text", "text_hash"]].reset_index()
    # Ids are often record numbers, so URLs carry this instead.
    reports["key"] = list(map(digest, reports["report_id"], reports["text_hash"]))
    tables = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    data_hash = digest(*(table.to_numpy().tolist() for table in (reports, tables["labels"])))
    manifest = Manifest(
        sufo_version=version("sufo"),
        settings=corpus.settings,
        data_hash=data_hash,
        inputs=digest(data_hash, [table.to_numpy().tolist() for table in tables.values()]),
        tasks=records,
        runs=[job.id for job in jobs],
    )
    return Plan(manifest, tables | {"reports": reports}, jobs)


def _splits(corpus: Corpus, task: str, earlier: Study | None) -> tuple[str, pd.DataFrame]:
    settings = corpus.settings
    scheme = digest(settings.training.folds, settings.data.split, settings.data.group)
    kept = None
    if earlier and (record := earlier.manifest.tasks.get(task)) and record.split_scheme == scheme:
        kept = earlier.input_table("splits", task)
    return scheme, split_task(corpus, task, kept)


def _passages(
    corpus: Corpus, task: str, models: Models, earlier: Study | None
) -> tuple[str, dict[str, list[Span]]]:
    training = corpus.settings.training
    focus = corpus.settings.tasks[task].focus if training.read == "passages" else []
    ids = corpus.tasks[task].labels.index.tolist()
    texts = corpus.reports.loc[ids, "text"].tolist()
    key = digest(ids, texts, focus, training.max_tokens, list(models.identities.values()))
    if earlier and (record := earlier.manifest.tasks.get(task)) and record.passages == key:
        kept: dict[str, list[Span]] = {report_id: [] for report_id in ids}
        for _, report_id, start, end in earlier.input_table("passages", task).to_numpy():
            kept[report_id].append((start, end))
        return key, kept
    return key, dict(zip(ids, choose_passages(texts, focus, models.budgets()), strict=True))


def _jobs(
    corpus: Corpus, task: str, models: Models, splits: pd.DataFrame, passages: dict[str, list[Span]]
) -> list[Job]:
    training, labelled = corpus.settings.training, corpus.tasks[task]
    full_texts = corpus.reports["text"].to_dict()
    texts = [model_input(full_texts[report_id], spans) for report_id, spans in passages.items()]
    texts_key = digest(texts)
    recipe = training.model_dump(exclude=INDIRECT_SETTINGS)
    folds = [
        rows.set_index("report_id")[["split"]]
        .loc[labelled.labels.index]
        .assign(label=labelled.labels)
        .reset_index()
        for _, rows in splits.groupby("fold")
    ]
    fold_keys = [digest(reports.to_numpy().tolist(), labelled.names) for reports in folds]
    jobs = []
    for model, seed, fold in product(models.identities, training.seeds, range(len(folds))):
        pretrained_key = digest(models.identities[model], texts_key)
        key = digest(pretrained_key, fold_keys[fold], recipe, seed)
        run = RunId(task=task, model=model, seed=seed, fold=fold, key=key)
        jobs.append(Job(run, folds[fold], texts, labelled.names, pretrained_key))
    return jobs
