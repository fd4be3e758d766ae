"""Every result table, by the name that `sufo show` knows it under."""

from collections.abc import Callable

import pandas as pd

from sufo_core.review import agreement, queue, summary
from sufo_core.study import comparison, flags, tables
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
        queue.queue,
        summary.verdicts,
        summary.final_verdicts,
        summary.events,
        summary.progress,
        summary.reviewers,
        agreement.agreement,
        agreement.controls,
        summary.hard_outliers,
        tables.left_out,
        tables.splits,
        tables.passages,
        tables.runs,
    )
}
