"""What the HTML report shows, section by section."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pandas as pd

from sufo_core.charts import (
    Chart,
    Sheet,
    correction,
    dynamics,
    layers,
    models,
    outliers,
    part_title,
    representations,
    similarity,
    sparsity,
    team,
    verdict,
)
from sufo_core.config.models import ENSEMBLE
from sufo_core.study import comparison
from sufo_core.study import similarity as pairs
from sufo_core.study.format import FINE_TUNED, HELD_OUT, MAIN
from sufo_core.study.reader import Run, Study

Item = Chart | Sheet | str
Mask = Callable[[pd.DataFrame], pd.DataFrame]

VIEWS = (HELD_OUT, "train")


def sections(study: Study, mask: Mask) -> dict[str, list[Item]]:
    if not study.runs():
        return {"Models": ["No run has results yet."]}

    labelled, scored = study.labelled(), study.scored()

    def for_each_part(
        items: Callable[[Study], Iterable[Item | None]], of: Study = labelled
    ) -> list[Item]:
        return [
            _prefixed(part_title(*part), item)
            for part in of.parts()
            for item in items(study.only(*part))
            if item
        ]

    return {
        "Models": [*_overall(labelled), *for_each_part(_models)],
        "Similarity": for_each_part(lambda part: _similarity(part, mask), scored),
        "Decoding and gold RSA": for_each_part(_representations, scored),
        "Probing": [
            *([layers.last_layer_probing(labelled)] if labelled.runs() else []),
            *for_each_part(lambda p: [layers.probing(p)]),
        ],
        "RSA": [*_rsa(study), *for_each_part(lambda part: [layers.model_rsa(part)], study)],
        "Feature dynamics": for_each_part(_dynamics, study),
        "Sparsity": for_each_part(_sparsity),
        "Outliers": for_each_part(lambda part: _outliers(part, mask)),
        "Review": [*team.sheets(study), *filter(None, [correction.sheet(study)])],
    }


def _prefixed(title: str, item: Item) -> Item:
    if isinstance(item, str):
        return f"{title}: {item}"
    return replace(item, title=f"{title} · {item.title}")


def _first_runs(part: Study) -> list[Run]:
    """The first seed and fold of each model."""
    first: dict[str, Run] = {}
    for run in part.runs():
        first.setdefault(run.id.model, run)
    return list(first.values())


def _of_run(run: Run, chart: Chart) -> Chart:
    return replace(chart, reading=f"{chart.reading} Seed {run.id.seed}, fold {run.id.fold}.")


def _overall(study: Study) -> Iterator[Item]:
    if len(comparison.summary(study.headline())):
        yield from (verdict.verdict(study), *verdict.cautions(study))
        yield from (verdict.models_by_tasks(study), models.scores(study))
    for task in comparison.imbalanced_tasks(study):
        yield models.imbalance(study, task)


def _models(part: Study) -> Iterator[Item]:
    if len(comparison.summary(part)):
        yield from (models.differences(part), models.label_accuracy(part), models.confusion(part))
    yield models.learning_curves(part)


def _similarity(part: Study, mask: Mask) -> Iterator[Item]:
    if len(pairs.similarity(part)):
        yield from (similarity.score_sheet(part), similarity.model_correlation(part))
        predicted = similarity.predicted_pairs(part, ENSEMBLE)
        yield replace(similarity.against_gold(mask(predicted)), data=predicted)
        yield from similarity.causes(part)
        yield similarity.surface(part)


def _representations(part: Study) -> Iterator[Item]:
    if pairs.decoding(part).empty:
        return
    charts = representations
    yield from (charts.decoding(part), charts.best_decoding(part), charts.least_depth(part))
    yield from (charts.gold_rsa(part), charts.best_rsa(part), charts.layer_reweighting(part))
    for run in (run for run in _first_runs(part) if len(run.table("matrices"))):
        for make in (charts.weights, charts.layer_weights, charts.matrices):
            yield _prefixed(run.id.model, _of_run(run, make(run, FINE_TUNED)))


def _rsa(study: Study) -> Iterator[Item]:
    for measure, name in layers.MEASURES.items():
        yield _prefixed(name, layers.rsa(study, measure))


def _dynamics(part: Study) -> Iterator[Item]:
    grids = [(run, view) for run in _first_runs(part) for view in VIEWS]
    yield dynamics.onsets(part, grids)
    for run, view in grids:
        yield _of_run(run, dynamics.grid(part, run, view))


def _sparsity(part: Study) -> Iterator[Item]:
    yield from (sparsity.variance(part), sparsity.component_probing(part))
    yield sparsity.perplexity(part) or sparsity.unscored(part)


def _outliers(part: Study, mask: Mask) -> Iterator[Item]:
    for run in _first_runs(part):
        train = run.placed[run.placed["split"] == "train"]
        # The figure holds ids too. The chart's data is masked with all the rest.
        chart = outliers.plane(part, run, mask(train))
        yield _of_run(run, replace(chart, data=train[chart.data.columns]))
        yield from (f"{run.id.model}: {caution}" for caution in outliers.cautions(part, run))
    ((task, variant),) = part.parts()
    if variant == MAIN and part.runs(learned_only=True):
        yield from outliers.hard_outliers(part, task)
        yield from (outliers.overlap(part, task), outliers.seeds(part, task))
