"""RSA: how far fine-tuning moved each layer, and how alike the models are."""

from collections.abc import Iterator
from functools import cache

import pandas as pd

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.items import (
    ALONG,
    BAND,
    STAGE_LOOKS,
    Chart,
    model_looks,
    part_title,
    prefixed,
)
from sufo_core.analyses.run_data import RunData
from sufo_core.hashing import digest
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.stats.rsa import layer_similarity
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.cache import FEATURES, Cache
from sufo_core.study.format import FINE_TUNED, PRETRAINED, RUN_COLUMNS
from sufo_core.study.manifest import PairId
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined

MEASURES = {"pearson": "Pearson", "spearman": "Spearman", "cka": "Linear CKA"}


def compute(run: RunData) -> Tables:
    return {"rsa": layer_similarity(run.features(PRETRAINED), run.features(FINE_TUNED))}


def compare_models(study: Study) -> Iterator[tuple[str, pd.DataFrame]]:
    """A pair is left out if either run diverged, or if its features were deleted."""

    @cache  # Seeds share their pretrained features.
    def compare(*keys: str) -> pd.DataFrame:
        return layer_similarity(*(Cache(study.folder, key).load(FEATURES) for key in keys))

    for pair in study.manifest.pairs:
        runs = [study.manifest.runs[place] for place in pair.runs]
        stages = {
            PRETRAINED: [run.pretrained_key for run in runs],
            FINE_TUNED: [run.key for run in runs],
        }
        needed = (Cache(study.folder, key) for keys in stages.values() for key in keys)
        if study.comparison(_key(pair)) is None and all(one.has(FEATURES) for one in needed):
            parts = (compare(*keys).assign(stage=stage) for stage, keys in stages.items())
            yield _key(pair), pd.concat(parts)


def _key(pair: PairId) -> str:
    return pair.key if ANALYSIS.version == 1 else digest(pair.key, ANALYSIS.version)


def rsa(study: Study) -> pd.DataFrame:
    """Similarity of each layer before and after fine-tuning."""
    return ANALYSIS.of_runs(study, "rsa")


def model_rsa(study: Study) -> pd.DataFrame:
    """Similarity of each two models at the same relative depth, before and after fine-tuning."""
    ended = {run.id for run in study.ended}
    parts = []
    for pair in study.manifest.pairs:
        one, other = (study.manifest.runs[place] for place in pair.runs)
        if one in ended and (table := study.comparison(_key(pair))) is not None:
            parts.append(table.assign(**one.columns(), other=other.model, other_seed=other.seed))
    columns = ["other", "other_seed", "stage", "depth", "layer", "other_layer", *MEASURES]
    return joined(parts, RUN_COLUMNS + columns)


@per_study
def rsa_chart(study: Study, measure: str = "pearson", along: str = "layer") -> Chart:
    table = over_seeds(rsa(study), ["task", "variant", "model", "layer", "depth"], measure)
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
def model_rsa_chart(part: Study, measure: str = "pearson") -> Chart | None:
    pairs = model_rsa(part)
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


ANALYSIS = Analysis(
    name="rsa",
    title="RSA",
    purpose="See which layers fine-tuning changed.",
    stores={"rsa": ["layer", "depth", *MEASURES]},
    compute=compute,
    compute_shared=compare_models,
    tables=[rsa, model_rsa],
    charts=lambda study: (prefixed(name, rsa_chart(study, one)) for one, name in MEASURES.items()),
    part_charts=lambda part: filter(None, [model_rsa_chart(part)]),
)
