"""Charts of sparsity, component probing and perplexity, each of one task and variant."""

from sufo_core.charts import BAND, Chart, model_looks
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import bars
from sufo_core.stats.summaries import over_seeds
from sufo_core.study import tables
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

TOP_COMPONENTS = 10


@per_study
def variance(part: Study) -> Chart:
    table = over_seeds(tables.variance(part), ["model", "component"], "cumulative")
    top = table[table["component"] <= _zoom(part)]
    in_two = top[top["component"] == 2][["model", "cumulative"]].to_numpy()
    return Chart(
        "Sparsity",
        "The sooner a curve nears the top, the fewer directions the fine-tuned last layer uses. "
        f"The top two hold {', '.join(f'{share:.0%} in {model}' for model, share in in_two)}.",
        panel_figure(
            {"": band_curves(top, "component", "cumulative", "model", model_looks(part))},
            x={"title": "Top principal components", "dtick": 1},
            y={"title": "Share of the variance", "tickformat": ".0%", "range": [0, 1.03]},
        ),
        table,
    )


@per_study
def component_probing(part: Study) -> Chart:
    runs = tables.component_probing(part)
    table = over_seeds(runs, ["model", "k"], "macro_f1")
    table["left_out"] = table.groupby("model")["k"].transform("max") - table["k"]
    last = table[table["left_out"] <= _zoom(part)]
    figure = panel_figure(
        {
            "Every k": band_curves(table, "k", "macro_f1", "model", model_looks(part)),
            "The last few": band_curves(last, "left_out", "macro_f1", "model", model_looks(part)),
        },
        x={"title": "Bottom components kept, k"},
        y={"title": "Test macro-F1", "range": [0, 1.03]},
    )
    figure.layout.xaxis2.update(title="Top components left out", autorange="reversed", dtick=1)
    probed = ", ".join(runs.loc[runs["head"] == "probe", "model"].unique())
    return Chart(
        "Component probing",
        "The head sees only the bottom k components: a jump at the very end means that the "
        f"answer lies in the top few. {BAND}"
        + (f" For {probed}, a linear probe stands in for the head." if probed else ""),
        figure,
        table,
    )


@per_study
def perplexity(part: Study) -> Chart | None:
    table = tables.perplexity(part)
    scored = table[table["note"] == ""]
    if scored.empty:
        return None
    panels = {
        title: bars(scored, "model", column, "model", model_looks(part))
        for column, title in {"per_character": "Per character", "per_token": "Per token"}.items()
    }
    return Chart(
        "Perplexity",
        "The lower a bar, the closer the model's pre-training is to these reports; across "
        f"vocabularies, compare per character. {unscored(part)}",
        panel_figure(
            {title: [bar | {"showlegend": False} for bar in own] for title, own in panels.items()},
            x={"type": "category", "range": [-0.5, max(len(scored), 3) - 0.5]},
            y={"title": "Perplexity"},
            same_y=False,
            barmode="overlay",
        ),
        table,
    )


@per_study
def unscored(part: Study) -> str:
    """A sentence for each reason that models have no perplexity."""
    models = tables.perplexity(part).query("note != ''").groupby("note")["model"]
    return " ".join(f"No perplexity for {', '.join(own)}: {note}." for note, own in models)


def _zoom(part: Study) -> int:
    """Enough components to hold the answer, which takes one fewer than there are labels."""
    return max(TOP_COMPONENTS, len(part.label_names(part.runs()[0].id.task)) + 2)
