from sufo_core.corpus.reports import Corpus
from sufo_core.pipeline.cases import Case
from sufo_core.queue import gather
from sufo_core.reading.focus import Focus
from sufo_core.study.task import TaskRecord


def evidence_key(corpus: Corpus, case: Case, focus: Focus) -> str:
    record = TaskRecord.model_construct(labels=case.label_names, passages=case.passages.key)
    return gather.evidence_key(corpus, case.task, record)
