"""Charts of probing and RSA, layer by layer. A `part` is one task and variant."""

from sufo_core.charts import BAND, Chart, Sheet, model_looks, part_title
from sufo_core.plotting import style
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.stats.summaries import over_seeds
from sufo_core.study import tables
from sufo_core.study.format import FINE_TUNED, PRETRAINED, RANDOM, STAGES
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

MEASURES = {"pearson": "Pearson", "spearman": "Spearman", "cka": "Linear CKA"}
ALONG: dict[str, dict[str, object]] = {
    "layer": {"title": "Layer", "tickformat": "d", "dtick": 1, "tickangle": 0},
    "depth": {"title": "Relative depth", "tickformat": ".0%", "range": [0, 1.03]},
}
STAGE_LOOKS: dict[str, style.Look] = {
    RANDOM: {"color": style.GREY, "symbol": "x-thin-open"},
    PRETRAINED: {"color": style.colour(4), "symbol": "circle-open"},
    FINE_TUNED: {"color": style.colour(5), "symbol": "circle"},
}


@per_study
def probing(part: Study) -> Chart:
    table = over_seeds(tables.probing(part), ["model", "stage", "layer"], "macro_f1")
    panels = {
        model: band_curves(own, "layer", "macro_f1", "stage", STAGE_LOOKS)
        for model in part.models
        if len(own := table[table["model"] == model])
    }
    return Chart(
        "Probing at every layer",
        "How well a linear classifier reads the label from a frozen layer: pre-training helped "
        f"only where its curve lies above that of random weights. {BAND}",
        panel_figure(panels, x=ALONG["layer"], y={"title": "Test macro-F1", "range": [0, 1.03]}),
        table,
    )


@per_study
def last_layer_probing(study: Study) -> Sheet:
    table = tables.probing(study)
    last = table[table["layer"] == table.groupby("model")["layer"].transform("max")]
    means = over_seeds(last, ["task", "variant", "model", "stage"], "macro_f1")
    rows = []
    for (task, variant, model), own in means.groupby(["task", "variant", "model"], sort=False):
        scores = dict(own[["stage", "macro_f1"]].to_numpy())
        cells = [f"{scores[stage]:.3f}" if stage in scores else "–" for stage in STAGES]
        rows.append([part_title(str(task), str(variant)), str(model), *cells])
    return Sheet(
        "Probing the last layer",
        "Test macro-F1 of a linear classifier on the frozen last layer.",
        ["Task", "Model", *map(str.capitalize, STAGES)],
        rows,
        means,
    )


@per_study
def rsa(study: Study, measure: str = "pearson", along: str = "layer") -> Chart:
    table = over_seeds(tables.rsa(study), ["task", "variant", "model", "layer", "depth"], measure)
    panels = {
        part_title(str(task), str(variant)): band_curves(
            rows, along, measure, "model", model_looks(study)
        )
        for (task, variant), rows in table.groupby(["task", "variant"], sort=False)
    }
    y = _similarity_axis(measure, table["lowest_seed"].min())
    return Chart(
        "Before against after fine-tuning",
        f"The lower a curve falls, the more fine-tuning changed that layer. {BAND}",
        panel_figure(panels, x=ALONG[along], y=y, columns=4),
        table,
    )


@per_study
def model_rsa(part: Study, measure: str = "pearson") -> Chart | None:
    pairs = tables.model_rsa(part)
    if pairs.empty:
        return None
    table = over_seeds(pairs, ["model", "other", "stage", "depth"], measure)
    panels = {
        f"{model} and {other}": band_curves(rows, "depth", measure, "stage", STAGE_LOOKS)
        for (model, other), rows in table.groupby(["model", "other"], sort=False)
    }
    return Chart(
        "Model against model",
        f"The higher a curve, the more alike two models arrange the reports at that depth. {BAND}",
        panel_figure(
            panels, x=ALONG["depth"], y=_similarity_axis(measure, table["lowest_seed"].min())
        ),
        table,
    )


def _similarity_axis(measure: str, lowest: float) -> dict[str, object]:
    return {"title": MEASURES[measure], "range": [min(0, lowest), 1.05]}
