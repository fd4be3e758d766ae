"""Outliers: the reports outside a run's rectangles, and how far the models agree on them."""

from collections.abc import Iterator, Sequence

import pandas as pd
import plotly.graph_objects as go

from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import (
    Chart,
    Row,
    Sheet,
    first_runs,
    model_looks,
    naming_run,
    prefixed,
    usual_labels,
)
from sufo_core.errors import some
from sufo_core.plotting import style
from sufo_core.plotting.outliers import is_thinned, outlier_figure
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, TICK_LETTERS, bars, cells
from sufo_core.queue.evidence import evidence
from sufo_core.review import summary
from sufo_core.stats import overlap as shared_flags
from sufo_core.stats.rectangles import RECTANGLE_COLUMNS, overlaps
from sufo_core.study.flags import COLUMNS, flagged_reports, flags_by_model
from sufo_core.study.format import MAIN
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import joined, stack_rows, stack_runs
from sufo_core.tasks import CLASSIFICATION

PLACE_COLUMNS = ["report_id", "split", "label", "predicted", "pc1", "pc2", "status"]
UNREVIEWED = "Not reviewed yet"


def predictions(study: Study) -> pd.DataFrame:
    """Every report's prediction and place in each run. A collapsed run gives it no status."""
    return stack_runs(
        study.of_kind(CLASSIFICATION).runs(),
        PLACE_COLUMNS,
        lambda run: run.placed if run.has_learned else run.predictions.assign(status=""),
    )


def outliers(study: Study) -> pd.DataFrame:
    """The outliers and misplaced reports of each run."""
    return stack_runs(
        study.of_kind(CLASSIFICATION).runs(learned_only=True),
        PLACE_COLUMNS,
        lambda run: run.placed[run.placed["status"] != "inside"],
    )


def rectangles(study: Study) -> pd.DataFrame:
    """The bounds of each run's rectangles."""
    return stack_rows(
        study.of_kind(CLASSIFICATION).runs(learned_only=True),
        RECTANGLE_COLUMNS,
        lambda run: [box.row for box in run.rectangles],
    )


def flags(study: Study) -> pd.DataFrame:
    """The training outliers of any seed, and how many of the model's seeds flag each."""
    by_task = (flags_by_model(study.only(task)) for task in study.settings.tasks)
    return joined((table for models in by_task for table in models.values()), COLUMNS)


def overlap(study: Study) -> pd.DataFrame:
    """How many flagged reports each two models share."""
    tasks = study.settings.tasks
    parts = (shared_flags.overlap(flagged_reports(study, task)).assign(task=task) for task in tasks)
    return joined(parts, ["task", *shared_flags.COLUMNS])


def flags_side_by_side(study: Study, task: str) -> pd.DataFrame:
    """By report id and label, each model's "2 of 3" seeds. The most widely flagged come first."""
    by_model = flags_by_model(study.only(task))
    votes = joined(by_model.values(), COLUMNS).set_index(["report_id", "label"])
    share = (votes["flagging_seeds"] / votes["seeds"]).groupby(["report_id", "label"]).sum()
    votes["tally"] = votes["flagging_seeds"].astype(str) + " of " + votes["seeds"].astype(str)
    wide = votes.pivot(columns="model", values="tally").reindex(columns=list(by_model))
    return wide.reindex(share.sort_values(ascending=False, kind="stable").index).fillna("none")


def plane_chart(study: Study, run: Run, reports: pd.DataFrame, names: Sequence[str] = ()) -> Chart:
    """Of some of the run's placed reports."""
    first, second = run.record.explained or (0, 0)

    def draw(rows: pd.DataFrame) -> go.Figure:
        return outlier_figure(rows, run.rectangles, names or usual_labels(study, run.id.task))

    return Chart(
        f"{run.id.model}: PC1 holds {first:.0%} of the variance, PC2 {second:.0%}",
        "A rectangle holds the usual training reports of its label: an outlier lies in none, and "
        "a misplaced report only in another label's."
        + (" Inside the rectangles, a sample is drawn." if is_thinned(reports) else ""),
        draw(reports),
        reports[PLACE_COLUMNS],
        redraw=draw,
    )


def cautions(study: Study, run: Run) -> list[str]:
    found = []
    if not run.has_learned:
        found.append("This run predicts one label only, so no table counts its outliers.")
    pairs, count = overlaps(run.rectangles), len(study.label_names(run.id.task))
    if count > style.MOST_LABELS and len({label for pair in pairs for label in pair}) > count / 2:
        return [
            *found,
            f"Two axes do not part these {count} labels: most rectangles overlap another, so "
            "lying inside or outside one says nothing of a report. To find wrong labels, use the "
            "Review page, whose queue does not rest on rectangles.",
        ]
    boxed = {box.label for box in run.rectangles}
    if missing := [name for name in study.label_names(run.id.task) if name not in boxed]:
        by_label = run.analysis.rectangles == "labels"
        cause = "the model has not learned the label" if by_label else "no cluster is mostly it"
        found.append(
            f"No rectangle for {some(missing)}: {cause}, so all its reports count as "
            "outliers or misplaced."
        )
    if pairs:
        listed = some(f"{one} with {other}" for one, other in pairs)
        found.append(f"Rectangles overlap ({listed}), so a wrong label there can go unflagged.")
    return found


def hard_outlier_items(study: Study, task: str) -> tuple[Chart, Sheet]:
    table = summary.hard_outliers(study.only(task))
    names = summary.category_names(study) | {"unresolved": "Reviewers differ"}
    names = {code: name for code, name in names.items() if code in table}
    hard = [code for code, own in study.categories().items() if own.hard]
    counts = table.set_index("model").assign(waiting=lambda own: own["flagged"] - own["reviewed"])
    stacked = counts.rename(columns=names | {"waiting": UNREVIEWED}).melt(
        value_vars=[*names.values(), UNREVIEWED], var_name="answer", ignore_index=False
    )
    order = [*hard, *(code for code in names if code not in hard)]
    looks = style.looks(names[code] for code in order) | {UNREVIEWED: {"color": style.PALE_GREY}}
    traces = bars(stacked.query("value > 0").reset_index(), "model", "value", "answer", looks)
    chart = Chart(
        "Verdicts on flagged reports",
        "Each bar holds the training outliers of most of a model's seeds; compare bars only once "
        "the grey part is gone.",
        panel_figure(
            {"": traces},
            x=CATEGORY
            | {"categoryarray": [style.wrapped(name, TICK_LETTERS) for name in counts.index]},
            y={"title": "Reports"},
            barmode="stack",
        ),
        table,
    )
    lines = {code: names[code] for code in hard}
    lines |= {"hard": "All hard outliers", "unresolved": names["unresolved"]}
    lines |= {"reviewed": "Reviewed", "flagged": "Flagged"}
    sheet = Sheet(
        "Hard outliers",
        "By category, from the final verdicts so far.",
        ["", *counts.index],
        [[title, *map(str, counts[column])] for column, title in lines.items()],
        table,
    )
    return chart, sheet


@per_study
def overlap_chart(study: Study, task: str) -> Chart:
    table = overlap(study.only(task))
    return Chart(
        "Overlap between models",
        "The flagged reports that two models share: where models agree, the cause is likely to "
        "lie in the report.",
        panel_figure(
            {"": [cells(table, "model", "other", shade="jaccard", number="shared")]},
            x=CATEGORY,
            y=CATEGORY | {"autorange": "reversed", "showgrid": False},
        ),
        table,
    )


@per_study
def seeds_chart(study: Study, task: str) -> Chart:
    table = flags(study.only(task))
    counts = table.groupby(["flagging_seeds", "model"]).size().reset_index(name="reports")
    return Chart(
        "Agreement between seeds",
        "A report that only one of several seeds flags is more likely the luck of training.",
        panel_figure(
            {"": bars(counts, "flagging_seeds", "reports", "model", model_looks(study))},
            x=CATEGORY
            | {"title": "Seeds that flag a report", "categoryorder": "category ascending"},
            y={"title": "Reports"},
        ),
        table,
    )


def _charts(part: Study) -> Iterator[Row]:
    for run in first_runs(part):
        yield naming_run(run, plane_chart(part, run, run.in_view("train")))
        yield from (prefixed(run.id.model, caution) for caution in cautions(part, run))
    ((task, variant),) = part.parts()
    if variant == MAIN and part.runs(learned_only=True):
        yield hard_outlier_items(part, task)
        yield overlap_chart(part, task), seeds_chart(part, task)


ANALYSIS = Analysis(
    name="outliers",
    title="Outliers",
    kinds=[CLASSIFICATION],
    purpose="See which reports fall outside their label.",
    tables=[predictions, rectangles, outliers, flags, overlap, evidence, summary.hard_outliers],
    part_charts=_charts,
)
