"""Works out a study's inputs and runs, keeping what an earlier version of it settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

import pandas as pd

from sufo_core.corpus.answers import ANSWERS, read_answers
from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest
from sufo_core.pipeline.baselines import baseline_id
from sufo_core.pipeline.cases import Case, task_cases
from sufo_core.pipeline.comparisons import pair_ids
from sufo_core.pipeline.format_1 import finished_in_format_1
from sufo_core.pipeline.jobs import Job, variant_jobs
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.reading import task_reading
from sufo_core.pipeline.splits import FORMER_SPLITS, lasting_splits, splits_of_removed_tasks
from sufo_core.queue.gather import evidence_key
from sufo_core.study.format import MAIN
from sufo_core.study.manifest import Manifest, Recording
from sufo_core.study.reader import Study
from sufo_core.study.run import RunId
from sufo_core.study.task import TaskRecord
from sufo_core.tasks import CLASSIFICATION


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    cases: list[Case]
    jobs: list[Job]


def make_plan(
    corpus: Corpus, models: Models, earlier: Study | None, recordings: Sequence[Recording]
) -> Plan:
    records: dict[str, TaskRecord] = {}
    cases: list[Case] = []
    parts: dict[str, list[pd.DataFrame]] = {}
    jobs: list[Job] = []
    runs: list[RunId] = []
    if earlier:
        models.remember(earlier)
    for task, labelled in corpus.tasks.items():
        scheme, splits, former_splits = lasting_splits(corpus, task, earlier)
        kept = earlier and finished_in_format_1(corpus, task, splits, models, earlier)
        reading = kept.reading if kept else task_reading(corpus, task, splits, models, earlier)
        records[task] = TaskRecord(
            labels=labelled.names,
            split_scheme=scheme,
            passages=reading.key,
            learned_terms=reading.learned_terms,
        )
        first, *others = task_cases(corpus, task, splits, reading.folds, models)
        cases += [first, *others]
        if first.variant == MAIN and first.kind is CLASSIFICATION:
            key = evidence_key(corpus, task, records[task])
            records[task] = records[task].model_copy(update={"evidence": key})
        for _, same in groupby([first, *others], lambda case: case.variant):
            folds = list(same)
            own = list(variant_jobs(corpus, models, folds))
            own = list(map(kept.job, own)) if kept else own
            jobs += own
            runs += [job.id for job in own] + _recorded_runs(corpus, folds[0], recordings)
        for name, table in {
            "labels": labelled.recorded.reset_index(name="label"),
            "left_out": labelled.left_out.reset_index(name="reason").astype("str"),
            "splits": splits,
            FORMER_SPLITS: former_splits,
            **reading.tables(splits),
        }.items():
            parts.setdefault(name, []).append(table.assign(task=task)[["task", *table.columns]])

    reports = corpus.reports[["text", "second", "text_hash", "copy_of", "group"]].reset_index()
    # Ids are often record numbers, so URLs carry this instead.
    reports["key"] = list(map(digest, reports["report_id"], reports["text_hash"]))
    parts[FORMER_SPLITS].append(splits_of_removed_tasks(corpus, earlier))
    tables = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    if len(answers := read_answers(corpus)):
        tables[ANSWERS] = answers
    if len(corpus.kept.columns):
        # Numbered, since the user's names may be any of ours.
        tables["kept"] = corpus.kept.set_axis(
            [str(n) for n in range(corpus.kept.shape[1])], axis=1
        ).reset_index()
    data_hash = digest(corpus.texts_key, tables["labels"].to_numpy().tolist())
    links = reports[["copy_of", "group"]]
    manifest = Manifest(
        sufo_version=version("sufo"),
        settings=corpus.settings,
        data_hash=data_hash,
        inputs=digest(
            data_hash, [table.to_numpy().tolist() for table in [*tables.values(), links]]
        ),
        tasks=records,
        runs=runs,
        baselines=list(map(baseline_id, cases)),
        pairs=pair_ids(runs),
        recordings=list(recordings),
    )
    return Plan(manifest, tables | {"reports": reports}, cases, jobs)


def reports_key(case: Case) -> str:
    """All that a recorded run depends on."""
    return digest(case.key, case.whole.key)


def _recorded_runs(corpus: Corpus, case: Case, recordings: Sequence[Recording]) -> list[RunId]:
    standing = [
        recording.run
        for recording in recordings
        if (recording.run.task, MAIN) == (case.task, case.variant)
        and recording.run.model not in corpus.settings.models
        and recording.reports_key == reports_key(case)
    ]
    return sorted(standing, key=lambda run: (run.model, run.seed))
