"""Sparsity: how few components hold the variance and the answer; and perplexity."""

from collections.abc import Iterator
from dataclasses import asdict, fields

import pandas as pd

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.items import BAND, Chart, Row, model_looks
from sufo_core.analyses.run_data import RunData
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import bars
from sufo_core.stats import sparsity
from sufo_core.stats.perplexity import Perplexity
from sufo_core.stats.probing import fit_probe
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.format import FINE_TUNED
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.tables import stack_runs
from sufo_core.tasks import CLASSIFICATION

TOP_COMPONENTS = 10


def compute(run: RunData) -> Tables:
    last, n_labels, test = run.features(FINE_TUNED)[-1], len(run.label_names), run.splits == "test"
    head = run.head() or fit_probe(last, run.labels, run.splits, n_labels)[1]
    components = sparsity.principal_components(last[run.splits == "train"])
    probed = sparsity.component_probing(components, last[test], run.labels[test], head, n_labels)
    return {"variance": sparsity.explained_variance(components), "component_probing": probed}


def variance(study: Study) -> pd.DataFrame:
    """The share of the fine-tuned last layer's variance in each principal component."""
    return ANALYSIS.of_runs(study, "variance")


def component_probing(study: Study) -> pd.DataFrame:
    """Test scores when the head sees only the bottom k principal components."""
    return stack_runs(
        study.of_kind(CLASSIFICATION).runs(),
        ["head", "k", "macro_f1", "accuracy"],
        lambda run: ANALYSIS.of_run(study, run, "component_probing").assign(head=run.record.head),
    )


def perplexity(study: Study) -> pd.DataFrame:
    """How surprised each pretrained model is by the reports, or why it cannot be asked."""
    rows = {}
    for run in study.runs():
        found = run.record.perplexity
        scores = asdict(found) if isinstance(found, Perplexity) else {"note": found}
        rows[run.id.task, run.id.variant, run.id.model] = run.id.columns() | {"note": ""} | scores
    columns = ["task", "model", "variant", *(field.name for field in fields(Perplexity)), "note"]
    table = pd.DataFrame(list(rows.values()), columns=columns)
    return table.astype({"tokens": "Int64", "characters": "Int64"})


@per_study
def variance_chart(part: Study) -> Chart:
    table = over_seeds(variance(part), ["model", "component"], "cumulative")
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
def components_chart(part: Study) -> Chart:
    runs = component_probing(part)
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
def perplexity_chart(part: Study) -> Chart | str:
    table = perplexity(part)
    scored = table[table["note"] == ""]
    if scored.empty:
        return _unscored(part)
    panels = {
        title: bars(scored, "model", column, "model", model_looks(part))
        for column, title in {"per_character": "Per character", "per_token": "Per token"}.items()
    }
    return Chart(
        "Perplexity",
        "The lower a bar, the closer the model's pre-training is to these reports; across "
        f"vocabularies, compare per character. {_unscored(part)}",
        panel_figure(
            {title: [bar | {"showlegend": False} for bar in own] for title, own in panels.items()},
            x={"type": "category", "range": [-0.5, max(len(scored), 3) - 0.5]},
            y={"title": "Perplexity"},
            same_y=False,
            barmode="overlay",
        ),
        table,
    )


def _unscored(part: Study) -> str:
    """A sentence for each reason that models have no perplexity."""
    models = perplexity(part).query("note != ''").groupby("note")["model"]
    return " ".join(f"No perplexity for {', '.join(own)}: {note}." for note, own in models)


def _zoom(part: Study) -> int:
    """Enough components to hold the answer, which takes one fewer than there are labels."""
    return max(TOP_COMPONENTS, len(part.label_names(part.runs()[0].id.task)) + 2)


def _charts(part: Study) -> Iterator[Row]:
    yield components_chart(part)
    yield variance_chart(part), perplexity_chart(part)


ANALYSIS = Analysis(
    name="sparsity",
    title="Sparsity",
    kinds=[CLASSIFICATION],
    purpose="See how few directions hold the answer.",
    stores={
        "variance": ["component", "explained", "cumulative"],
        "component_probing": ["k", "macro_f1", "accuracy"],
    },
    compute=compute,
    tables=[variance, component_probing, perplexity],
    part_charts=_charts,
)
