"""New reports: how much of each batch was accepted, how accurately, and how far it has drifted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import Chart, Row, Sheet, formatted
from sufo_core.plotting import style
from sufo_core.plotting.outliers import outlier_figure
from sufo_core.review.batches import batch_progress
from sufo_core.review.external import COLUMNS, external_scores, labelled
from sufo_core.stats.subgroups import COLUMNS as SUBGROUP_COLUMNS
from sufo_core.stats.subgroups import subgroup_scores
from sufo_core.study.batches import ACCEPTED, KEPT, REVIEW, Batch, batches, kept_name
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined
from sufo_core.tasks import CLASSIFICATION

MOST_POINTS = 1500
MARKS = {ACCEPTED: ("x-thin-open", style.GREY), REVIEW: ("x-open", "#8E5BD9")}


def external_validation(study: Study) -> pd.DataFrame:
    """Scores on each batch that came with labels, beside the same model's on the test reports."""
    parts = (
        external_scores(batch.answers, batch.record.models).assign(batch=name)
        for name, batch in batches(study.folder).items()
    )
    return joined(parts, ["batch", *COLUMNS])


def batch_subgroups(study: Study) -> pd.DataFrame:
    """Accuracy on each batch that came with labels, by each column that the study file keeps."""
    parts = []
    for name, batch in batches(study.folder).items():
        answers = labelled(batch.answers)
        columns = [
            own
            for own in answers.filter(like=KEPT).columns
            if kept_name(own) in study.settings.data.keep
        ]
        for task, own in answers.groupby("task", sort=False):
            if batch.record.models[str(task)].kind != CLASSIFICATION.name:
                continue
            truth, predicted = np.split(
                pd.factorize(pd.concat([own["label"], own["predicted"]]))[0], 2
            )
            given = truth, predicted[None], pd.factorize(own["group"])[0]
            for column in columns:
                scores = subgroup_scores(*given, own[column].to_numpy(str), columns=len(columns))
                parts.append(scores.assign(batch=name, task=task, column=kept_name(column)))
    return joined(parts, ["batch", "task", "column", *SUBGROUP_COLUMNS])


def progress_sheet(study: Study) -> Sheet:
    table = batch_progress(study)
    return Sheet(
        "Batches",
        "Spot checks are accepted reports that were mixed into the review at random, so they show "
        "the accuracy that is really achieved. Drift is 0 for reports like the study's own, and "
        "nears 1 where all are unusual.",
        ["Batch", "Task", "Accepted", "Reviewed", "Spot checks", "Right", "Unusual", "Drift"],
        formatted(
            table,
            *("{batch}", "{task}", "{accepted} of {reports}", "{reviewed} of {to_review}"),
            *("{spot_checks}", "{accuracy:.0%} ({ci_low:.0%} to {ci_high:.0%})"),
            *("{unusual:.0%}", "{drift:z.2f}"),
        ),
        table,
    )


def external_sheet(study: Study) -> Sheet:
    table = external_validation(study)
    return Sheet(
        "Against the labels that came with a batch",
        "Macro-F1, or Pearson for a score, with a 95% interval. Reports that the study itself "
        "holds are left out.",
        ["Batch", "Task", "Reports", "On the batch", "On the test reports", "Accepted", "Right"],
        formatted(
            table,
            *("{batch}", "{task}", "{reports}", "{score:.3f} ({ci_low:.3f} to {ci_high:.3f})"),
            *("{internal:.3f}", "{accepted:.0%}", "{accepted_accuracy:.1%}"),
        ),
        table,
    )


def plane(study: Study, batch: Batch, task: str) -> Chart | None:
    """None once the run that labelled the batch has been replaced."""
    key = batch.record.models[task].run
    run = next((run for run in study.of_kind(CLASSIFICATION).runs() if run.id.key == key), None)
    own = batch.answers[(batch.answers["task"] == task) & ~batch.answers["is_known"]]
    own = own.dropna(subset=["predicted", "pc1"])[
        ["report_id", "predicted", "status", "pc1", "pc2"]
    ]
    if run is None or own.empty:
        return None
    shown = own.sample(min(len(own), MOST_POINTS), random_state=0)
    train = run.placed[run.is_train].assign(status="inside")
    figure = outlier_figure(train, run.rectangles, study.label_names(run.id.task))
    figure.update_traces(marker_opacity=0.35, selector={"type": "scatter"})
    for status, (symbol, colour) in MARKS.items():
        points = shown[shown["status"] == status]
        figure.add_scatter(
            x=points["pc1"],
            y=points["pc2"],
            mode="markers",
            name=f"new, {status}",
            marker={"symbol": symbol, "color": colour, "size": 7},
            hoverinfo="skip",
        )
    return Chart(
        f"{batch.record.name} on the plane of {task}",
        "Pale points are the training reports, and crosses the new ones. A batch like the study's "
        "own falls mostly inside the rectangles.",
        figure,
        own,
    )


def _sheets(study: Study) -> Iterator[Row]:
    yield from (sheet for make in (progress_sheet, external_sheet) if (sheet := make(study)).rows)
    for row in batch_subgroups(study).query("outcome == 'worse'").to_dict("records"):
        yield (
            "In {batch}, {task} is worse beyond noise where {column} is {subgroup}: {accuracy:.0%} "
            "of {reports} reports are right, against {others_accuracy:.0%} of the others."
        ).format_map(row)


ANALYSIS = Analysis(
    name="batches",
    title="New reports",
    tables=[batch_progress, external_validation, batch_subgroups],
    charts=_sheets,
)
