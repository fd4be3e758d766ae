"""Errors: why the ensemble misjudges pairs, by the reviewers' verdicts and by surface features."""

from collections.abc import Iterator

import pandas as pd

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.items import Chart, Row, Sheet
from sufo_core.plotting import style
from sufo_core.plotting.scores import CATEGORY
from sufo_core.review.errors import error_counts
from sufo_core.stats.surface import FEATURES, LOSS_COLUMNS, MIN_PAIRS, loss_table
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.similarity import ensemble_errors, scored_tasks
from sufo_core.study.tables import joined
from sufo_core.tasks import SIMILARITY

SIGNIFICANT = 0.05
FEATURE_TITLES = ("Length", "Word frequency", "Unseen words", "Frequency gap", "Jaccard distance")


@per_study
def surface_features(study: Study) -> pd.DataFrame:
    """Spearman of the ensemble's loss with five surface features, overall and by gold score."""
    parts = []
    for task, found in scored_tasks(study):
        if (errors := ensemble_errors(study, task)) is not None:
            loss, gold = errors[["loss", "score"]].to_numpy().T
            parts.append(loss_table(loss, gold, found.pairs, found.groups).assign(task=task))
    return joined(parts, ["task", *LOSS_COLUMNS])


def cause_charts(part: Study) -> list[Chart]:
    """One for each direction of error."""
    charts = []
    for index, (direction, own) in enumerate(error_counts(part).groupby("direction", sort=False)):
        bar = {"type": "bar", "orientation": "h", "marker": {"color": style.colour(index)}}
        names = list(map(style.plain, own["category_name"]))
        most = max(own["pairs"].max(), 4)
        charts.append(
            Chart(
                f"{str(direction).capitalize()} pairs",
                f"Why the ensemble erred, by the verdicts so far: {own['pairs'].sum()} of "
                f"{own['queued'].iloc[0]} have one.",
                style.new_figure(
                    [bar | {"x": own["pairs"], "y": names, "hovertemplate": "%{x}<extra></extra>"}],
                    height=250,
                    showlegend=False,
                    xaxis={"title": "Pairs", "range": [0, most * 1.05], "dtick": most // 8 + 1},
                    yaxis=CATEGORY | {"autorange": "reversed"},
                ),
                own,
            )
        )
    return charts


@per_study
def surface_sheet(part: Study) -> Sheet:
    table = surface_features(part)

    def cell(row: dict[object, object]) -> str:
        if row["note"]:
            return str(row["note"])
        mark = " ★" if float(str(row["p_corrected"])) < SIGNIFICANT else ""
        return f"{row['spearman']:+.2f} (p = {row['p_corrected']:.1g}){mark}"

    return Sheet(
        "Loss against surface features",
        "Spearman between the ensemble's squared error and each feature; ★ marks a Bonferroni-"
        f"corrected p under {SIGNIFICANT}, and a test takes {MIN_PAIRS} pairs.",
        ["Gold score", "Pairs", *FEATURE_TITLES],
        [
            [str(gold), str(own["pairs"].iloc[0])]
            + [cell(own.set_index("feature").loc[name].to_dict()) for name in FEATURES]
            for gold, own in table.groupby("gold", sort=False)
        ],
        table,
    )


def _charts(part: Study) -> Iterator[Row]:
    if len(surface_features(part)):
        yield from (tuple(cause_charts(part)), surface_sheet(part))


ANALYSIS = Analysis(
    name="errors",
    title="Errors",
    version=2,
    kinds=[SIMILARITY],
    purpose="See why they misjudge some pairs.",
    tables=[surface_features, error_counts],
    part_charts=_charts,
    caveats=unknown_patients,
)
