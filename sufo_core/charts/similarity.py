"""Charts of a similarity task's scores and errors. A `part` is one such task."""

import pandas as pd

from sufo_core.charts import Chart, Sheet, model_looks
from sufo_core.config.models import ENSEMBLE
from sufo_core.plotting import style
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, cells, scores_figure
from sufo_core.review.errors import error_counts
from sufo_core.stats.surface import FEATURES, MIN_PAIRS
from sufo_core.study import similarity as tables
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

MAX_POINTS = 2000  # SVG paints slowly.
SIGNIFICANT = 0.05
FEATURE_TITLES = ("Length", "Word frequency", "Unseen words", "Frequency gap", "Jaccard distance")


@per_study
def scores(study: Study) -> Chart:
    table = tables.similarity(study)
    rows = table.assign(
        row=table["task"], ci_low=table["pearson_low"], ci_high=table["pearson_high"]
    )
    looks = model_looks(study, baselines=True) | {ENSEMBLE: style.marker(5, symbol="star")}
    shown = {name: looks[name] for name in table["model"].unique()}
    return Chart(
        "Agreement with the gold scores",
        "Further right is better; lines are 95% intervals. The ensemble is the models' mean.",
        scores_figure(rows, shown, "pearson", "Pearson on test pairs"),
        table,
    )


@per_study
def score_sheet(part: Study) -> Sheet:
    table = tables.similarity(part)
    interval = "{{{0}:.3f}} ({{{0}_low:.3f}} to {{{0}_high:.3f}})"
    return Sheet(
        "Scores",
        "Correlation with the gold score, as a mean over seeds, with its 95% interval.",
        ["Model", "Test pairs", "Pearson", "Spearman"],
        [
            [row["model"], str(row["test_pairs"])]
            + [interval.format(measure).format_map(row) for measure in ("pearson", "spearman")]
            for row in table.to_dict("records")
        ],
        table,
    )


@per_study
def model_correlation(part: Study) -> Chart:
    table = tables.model_correlation(part)
    lowest = table["pearson"].min()
    shaded = table.assign(shade=(table["pearson"] - lowest) / ((1 - lowest) or 1))
    return Chart(
        "Model against model",
        "Pearson between two models' predictions: an ensemble gains most from models that differ.",
        panel_figure(
            {"": [cells(shaded, "model", "other", shade="shade", number="pearson", digits=2)]},
            x=CATEGORY,
            y=CATEGORY | {"autorange": "reversed", "showgrid": False},
        ),
        table,
    )


def predicted_pairs(part: Study, model: str) -> pd.DataFrame:
    table = tables.pair_predictions(part)
    return table[table["model"] == model]


def against_gold(pairs: pd.DataFrame) -> Chart:
    """Of rows (report_id, score, predicted). In a large task, the worst and a sample are drawn."""
    worst_first = pairs.iloc[(-(pairs["predicted"] - pairs["score"]).abs()).argsort()]
    worst, rest = worst_first[: MAX_POINTS // 4], worst_first[MAX_POINTS // 4 :]
    drawn = pd.concat([rest.sample(min(len(rest), MAX_POINTS - len(worst)), random_state=0), worst])
    ends = [pairs["score"].min(), pairs["score"].max()]
    points = {"type": "scatter", "mode": "markers", "x": drawn["score"], "y": drawn["predicted"]}
    ids = drawn["report_id"].tolist()
    return Chart(
        "Predicted against gold",
        "Each point is a test pair: above the line it is over-predicted, below it under-predicted."
        + (" Beside the worst, a sample is drawn." if len(drawn) < len(pairs) else ""),
        style.new_figure(
            [
                points
                | {"customdata": ids, "hovertext": list(map(style.plain, ids)), "hoverinfo": "text"}
                | {"marker": style.marker(0, opacity=0.55, size=7)}
            ],
            height=440,
            showlegend=False,
            shapes=[
                {"type": "line", "x0": ends[0], "x1": ends[1], "y0": ends[0], "y1": ends[1]}
                | {"line": {"color": style.GREY, "dash": "dot"}}
            ],
            xaxis={"title": "Gold score", "zeroline": False},
            yaxis={"title": "Predicted score", "zeroline": False},
        ),
        pairs,
    )


def causes(part: Study) -> list[Chart]:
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
                f"{own['queued'].iloc[0]} are sorted.",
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
def surface(part: Study) -> Sheet:
    table = tables.surface_features(part)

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
