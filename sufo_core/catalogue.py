"""Every result table, by the name that `sufo show` knows it under."""

from collections.abc import Callable

import pandas as pd

from sufo_core.queue import entries as queue
from sufo_core.queue import evidence
from sufo_core.review import agreement, before_after, errors, summary
from sufo_core.study import comparison, flags, similarity, tables
from sufo_core.study.reader import Study

TABLES: dict[str, Callable[[Study], pd.DataFrame]] = {
    table.__name__: table
    for table in (
        comparison.summary,
        comparison.ranking,
        comparison.differences,
        comparison.label_summary,
        comparison.confusion,
        comparison.disagreements,
        comparison.imbalance,
        tables.scores,
        tables.label_scores,
        tables.history,
        tables.predictions,
        tables.probing,
        tables.rsa,
        tables.model_rsa,
        tables.separation,
        tables.onset,
        tables.trace,
        tables.variance,
        tables.component_probing,
        tables.perplexity,
        tables.rectangles,
        tables.outliers,
        flags.flags,
        flags.overlap,
        evidence.evidence,
        queue.queue,
        summary.verdicts,
        summary.final_verdicts,
        summary.events,
        summary.progress,
        summary.reviewers,
        agreement.agreement,
        agreement.controls,
        summary.hard_outliers,
        before_after.before_after,
        similarity.similarity,
        similarity.model_correlation,
        similarity.pair_predictions,
        similarity.surface_features,
        similarity.decoding,
        similarity.best_decoding,
        similarity.least_depth,
        similarity.gold_rsa,
        similarity.reweighted_rsa,
        similarity.rsa_weights,
        similarity.best_rsa,
        errors.error_counts,
        tables.left_out,
        tables.splits,
        tables.passages,
        tables.runs,
    )
}

# By the module that makes them, the tables that only one kind of task fills.
FOR_SCORES = {similarity.__name__, errors.__name__}
FOR_LABELS = {module.__name__ for module in (comparison, flags, evidence, before_after)}


def tables_of(study: Study) -> list[str]:
    """The names of those that apply to it."""
    idle = (set() if study.has_scores else FOR_SCORES) | (set() if study.has_labels else FOR_LABELS)
    return [name for name, table in TABLES.items() if table.__module__ not in idle]
