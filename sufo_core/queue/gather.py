"""Works out and stores the evidence on a task's reports that needs no transformer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.reports import Corpus, report_parts
from sufo_core.corpus.splits import assign
from sufo_core.hashing import digest
from sufo_core.reading.passages import model_input
from sufo_core.study.format import comparison_path
from sufo_core.study.reader import Study
from sufo_core.study.task import TaskRecord
from sufo_core.study.writer import write_comparison

VERSION = 2
FOLDS = 5


def evidence_key(corpus: Corpus, task: str, record: TaskRecord) -> str:
    """Of all that the stored evidence depends on."""
    labels = corpus.tasks[task].labels
    return digest(
        {
            "evidence": VERSION,
            "labels": [labels.index.tolist(), labels.tolist(), record.labels],
            "links": corpus.reports.loc[labels.index, ["group", "copy_of"]].to_numpy().tolist(),
            "texts": corpus.texts_key,
            "passages": [record.passages, corpus.settings.tasks[task].focus],
        }
    )


def evidence_chores(study: Study, corpus: Corpus) -> list[Callable[[], None]]:
    """For each task that lacks it, in a study whose inputs were written from this corpus."""
    chores: list[Callable[[], None]] = []
    for task, record in study.manifest.tasks.items():
        if record.evidence and not comparison_path(study.folder, record.evidence).exists():
            labels = corpus.tasks[task].labels
            copy = corpus.differs_from_a_copy(labels).set_axis(labels.index)
            chores.append(partial(_gather, study.folder, task, record.evidence, copy))
    return chores


def _gather(folder: Path, task: str, key: str, differs_from_a_copy: pd.Series) -> None:
    study, ids = Study(folder), differs_from_a_copy.index
    table = cheap_evidence(task_reports(study, task, ids), len(study.label_names(task)))
    write_comparison(folder, key, table.assign(report_id=ids, copy=differs_from_a_copy.to_numpy()))


def task_reports(study: Study, task: str, ids: pd.Index) -> pd.DataFrame:
    """By report id: text, second, label (an index), fold, and the spans `hits` and `passages`."""
    labels = label_indices(pd.Series(study.labels(task))[ids], study.label_names(task))
    reports = study.reports.loc[ids, ["text", "second"]].assign(label=labels, group=study.groups)
    folds = assign(reports, {str(fold): 1 for fold in range(FOLDS)}, {}, salt="evidence")
    return reports.assign(
        fold=[int(folds[report_id]) for report_id in ids],
        hits=reports["text"].map(study.focus(task).hits),
        passages=pd.Series([study.passages(task, report_id) for report_id in ids], ids),
    )


def cheap_evidence(reports: pd.DataFrame, n_labels: int) -> pd.DataFrame:
    """A row for each of `task_reports`, from models that were fitted to the other folds.

    `probabilities` is (models × labels,), and `cues` is (cues × 3,). A pair's label lies in how
    its texts relate and not in any few words, so pairs have no cues.
    """
    from threadpoolctl import threadpool_limits

    from sufo_core.queue import cue_models, signals  # They import scikit-learn, which is slow.

    texts, seconds, hits = (reports[name].tolist() for name in ("text", "second", "hits"))
    given = reports["label"].to_numpy(), reports["fold"].to_numpy(), n_labels
    read = [
        (signals.close_text(text, own),)
        if own and not second
        else model_input(text, spans or [(0, second), (second, len(text))], second)
        for text, second, own, spans in zip(texts, seconds, hits, reports["passages"], strict=True)
    ]
    with threadpool_limits(1):
        from_passages, similar = signals.passage_proba(read, *given)
        from_topic = signals.topic_proba(list(map(report_parts, texts, seconds)), *given)
        probabilities = [from_passages, from_topic]
        findings = list(map(signals.finding_passages, texts, hits))
        table = signals.passage_signs(texts, findings, *given).astype("float32")
        if not any(seconds):
            judged = cue_models.cross_val_judge(texts, *given)
            probabilities += list(judged.probabilities)
            table["support"] = judged.support.astype(np.float32)
            table["cues"] = pd.Series([np.array(own, np.int32).ravel() for own in judged.cues])
    return table.assign(
        probabilities=list(np.hstack(probabilities).astype(np.float32)),
        similar=list(similar.astype(np.int32)),
    )
