"""Gathers the evidence on a task's reports that needs no transformer."""

from pathlib import Path

import numpy as np

from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import assign
from sufo_core.hashing import digest
from sufo_core.pipeline.cases import Case
from sufo_core.reading.focus import Focus
from sufo_core.study.format import comparison_path
from sufo_core.study.writer import write_comparison


def evidence_key(corpus: Corpus, case: Case, focus: Focus) -> str:
    links = corpus.reports.loc[case.reports["report_id"], ["group", "copy_of"]].to_numpy().tolist()
    read = corpus.texts_key, case.passages.key, focus.terms, focus.learned
    return digest("evidence", case.key, read, links)


def gather_evidence(folder: Path, key: str, corpus: Corpus, case: Case, focus: Focus) -> None:
    if comparison_path(folder, key).exists():
        return
    from sufo_core.queue import signals as evidence

    ids, labels = case.reports["report_id"], case.labels
    reports = corpus.reports.loc[ids].assign(label=labels)
    shares = {str(fold): 1 for fold in range(evidence.FOLDS)}
    folds = ids.map(assign(reports, shares, {}, salt="evidence")).to_numpy(int)
    texts = reports["text"].tolist()
    hits = list(map(focus.hits, texts))
    close = [
        (evidence.close_text(text, own),) if own and len(read) == 1 else read
        for text, own, read in zip(texts, hits, case.passages.rows, strict=True)
    ]
    chances, similar = evidence.report_evidence(close, labels, folds, case.outputs)
    passages = list(map(evidence.finding_passages, texts, hits))
    signs = evidence.passage_signs(texts, passages, labels, folds, case.outputs)
    table = signs.astype("float32").assign(
        report_id=ids,
        chances=list(chances.astype(np.float32)),
        similar=list(similar.astype(np.int32)),
        copy=corpus.differs_from_a_copy(reports["label"]).to_numpy(),
    )
    write_comparison(folder, key, table)
