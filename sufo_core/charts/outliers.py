"""One run's plane with its rectangles, and one task's outliers across models."""

import pandas as pd

from sufo_core.charts import Chart, Sheet, model_looks
from sufo_core.plotting import style
from sufo_core.plotting.outliers import is_thinned, outlier_figure
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, bars, cells
from sufo_core.review import summary
from sufo_core.stats.rectangles import overlaps
from sufo_core.study import flags
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import PLACE_COLUMNS

UNREVIEWED = "Not reviewed yet"


def plane(study: Study, run: Run, reports: pd.DataFrame) -> Chart:
    """Of some of the run's placed reports."""
    first, second = run.record.explained or (0, 0)
    return Chart(
        f"{run.id.model}: PC1 holds {first:.0%} of the variance, PC2 {second:.0%}",
        "A rectangle holds the usual training reports of its label: an outlier lies in none, and "
        "a misplaced report only in another label's."
        + (" Inside the rectangles, a sample is drawn." if is_thinned(reports) else ""),
        outlier_figure(reports, run.rectangles, study.label_names(run.id.task)),
        reports[PLACE_COLUMNS],
    )


def cautions(study: Study, run: Run) -> list[str]:
    found = []
    if run.record.status == "collapsed":
        found.append("This run predicts one label only, so its outliers are not queued.")
    boxed = {box.label for box in run.rectangles}
    if missing := [name for name in study.label_names(run.id.task) if name not in boxed]:
        by_label = run.analysis.rectangles == "labels"
        cause = "the model has not learned the label" if by_label else "no cluster is mostly it"
        found.append(
            f"No rectangle for {', '.join(missing)}: {cause}, so all its reports count as "
            "outliers or misplaced."
        )
    if pairs := overlaps(run.rectangles):
        listed = "; ".join(f"{one} and {other}" for one, other in pairs)
        found.append(f"Rectangles overlap ({listed}), so a wrong label there can go unflagged.")
    return found


def hard_outliers(study: Study, task: str) -> tuple[Chart, Sheet]:
    table = summary.hard_outliers(study.only(task))
    names = summary.category_names(study) | {"unresolved": "Reviewers differ"}
    names = {code: name for code, name in names.items() if code in table}
    hard = [code for code, own in study.settings.all_categories().items() if own.hard]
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
            x=CATEGORY | {"categoryarray": list(map(style.plain, counts.index))},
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
def overlap(study: Study, task: str) -> Chart:
    table = flags.overlap(study.only(task))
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
def seeds(study: Study, task: str) -> Chart:
    table = flags.flags(study.only(task))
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
