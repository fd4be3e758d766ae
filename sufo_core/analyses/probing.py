"""Supervised probing: what a linear classifier reads from each frozen layer."""

from contextlib import suppress

import pandas as pd

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.items import ALONG, BAND, STAGE_LOOKS, Chart, Sheet, part_title
from sufo_core.analyses.run_data import FeaturesMissingError, RunData
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.stats.probing import COLUMNS, probe_layers
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.format import FINE_TUNED, PRETRAINED, RANDOM, STAGES
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION


def compute(run: RunData) -> Tables:
    def probe(stage: str) -> pd.DataFrame:
        def fit() -> pd.DataFrame:
            return probe_layers(run.features(stage), run.labels, run.splits, len(run.label_names))

        return run.per_stage(stage, ANALYSIS.file_name("probing"), fit).assign(stage=stage)

    control = []
    with suppress(FeaturesMissingError):  # Saved features come with no model to randomise.
        control = [probe(RANDOM)]
    return {"probing": pd.concat([*control, probe(PRETRAINED), probe(FINE_TUNED)])}


def probing(study: Study) -> pd.DataFrame:
    """Test scores of a linear probe on each layer: with random weights, pretrained, fine-tuned."""
    return ANALYSIS.of_runs(study, "probing")


@per_study
def probing_chart(part: Study) -> Chart:
    table = over_seeds(probing(part), ["model", "stage", "layer"], "macro_f1")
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
def last_layer_sheet(study: Study) -> Sheet:
    table = probing(study)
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


ANALYSIS = Analysis(
    name="probing",
    title="Probing",
    kinds=[CLASSIFICATION],
    purpose="See what each layer knew beforehand.",
    stores={"probing": ["stage", *COLUMNS]},
    compute=compute,
    tables=[probing],
    charts=lambda study: [last_layer_sheet(study)],
    part_charts=lambda part: [probing_chart(part)],
)
