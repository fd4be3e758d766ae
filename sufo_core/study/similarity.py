"""The result tables of similarity tasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd

from sufo_core.config.categories import OVER, UNDER
from sufo_core.config.models import ENSEMBLE, TFIDF
from sufo_core.stats import correlation, pair_rsa, surface
from sufo_core.stats import decoding as decoded
from sufo_core.study.format import FINE_TUNED
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined, stored

SUMMARY_COLUMNS = [
    *("task", "model", "seeds", "test_pairs", "pearson", "pearson_low", "pearson_high"),
    *("spearman", "spearman_low", "spearman_high"),
]
BEST_SHOWN = 10
STAGED = ["stage", "pairs"]


@dataclass(frozen=True, eq=False)
class Scored:
    """A task's test pairs, pooled over folds, in the order of their ids."""

    pairs: pd.DataFrame  # by report id: score, and the surface features
    predictions: dict[str, np.ndarray]  # (seeds, pairs), of the models, their ensemble, a baseline


@per_study
def scored(study: Study, task: str) -> Scored | None:
    """None until a model has finished every fold."""
    part, folds = study.scored().only(task), study.settings.training.folds or 1
    baselines = [study.comparison(baseline.key) for baseline in part.baselines]
    tested: dict[tuple[str, int], list[pd.DataFrame]] = {}
    for run in part.runs(learned_only=True):
        tested.setdefault((run.id.model, run.id.seed), []).append(run.in_view("test"))
    by_model: dict[str, list[np.ndarray]] = {}
    for (model, _), tables in tested.items():
        if len(tables) == folds:
            in_order = pd.concat(tables).sort_values("report_id")
            by_model.setdefault(model, []).append(in_order["predicted"].to_numpy())
    if not by_model or any(table is None for table in baselines):
        return None
    pairs = pd.concat(baselines).set_index("report_id").sort_index()
    predictions = {model: np.stack(seeds) for model, seeds in by_model.items()}
    ensemble = np.mean([own.mean(axis=0) for own in predictions.values()], axis=0)
    return Scored(
        pairs, predictions | {ENSEMBLE: ensemble[None], TFIDF: pairs[TFIDF].to_numpy()[None]}
    )


def ensemble_errors(study: Study, task: str) -> pd.DataFrame | None:
    """By report id: score, predicted, loss and direction."""
    if (found := scored(study, task)) is None:
        return None
    errors = found.pairs[["score"]].assign(predicted=found.predictions[ENSEMBLE][0])
    excess = errors["predicted"] - errors["score"]
    return errors.assign(loss=excess**2, direction=np.where(excess > 0, OVER, UNDER))


def similarity(study: Study) -> pd.DataFrame:
    """Pearson and Spearman with the gold score on test pairs, with 95% intervals."""
    rows = [(task, *row) for task, found in _each(study) for row in _summary(found)]
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


def model_correlation(study: Study) -> pd.DataFrame:
    """Pearson between each two models' predictions on the test pairs."""
    rows = []
    for task, found in _each(study):
        means = {model: own.mean(axis=0) for model, own in found.predictions.items()}
        for one, other in product(means, repeat=2):
            rows.append((task, one, other, float(correlation.pearson(means[one], means[other]))))
    return pd.DataFrame(rows, columns=["task", "model", "other", "pearson"])


def pair_predictions(study: Study) -> pd.DataFrame:
    """Each test pair's gold score, and each model's prediction as a mean over seeds."""
    parts = (
        found.pairs.reset_index().assign(task=task, model=model, predicted=own.mean(axis=0))
        for task, found in _each(study)
        for model, own in found.predictions.items()
    )
    return joined(parts, ["task", "model", "report_id", "score", "predicted"])


def surface_features(study: Study) -> pd.DataFrame:
    """Spearman of the ensemble's loss with five surface features, overall and by gold score."""
    parts = (_loss_table(found).assign(task=task) for task, found in _each(study))
    return joined(parts, ["task", *surface.LOSS_COLUMNS])


def decoding(study: Study) -> pd.DataFrame:
    """How well the gold score is read from each layer and representation, and a control."""
    return stored(study.scored(), "decoding", STAGED + decoded.COLUMNS)


def best_decoding(study: Study) -> pd.DataFrame:
    """Each task's ten best layers and representations after fine-tuning."""
    best = _mean_decoding(study).sort_values(["task", "pearson"], ascending=[True, False])
    return best.groupby("task").head(BEST_SHOWN).reset_index(drop=True)


def least_depth(study: Study) -> pd.DataFrame:
    """For each model, the layers that decode better than all below them, and how near its best."""
    ordered = _mean_decoding(study).dropna().sort_values("pearson", ascending=False)
    best = ordered.drop_duplicates(["task", "model", "layer"]).sort_values(
        ["task", "model", "layer"]
    )
    by_model = best.groupby(["task", "model"])["pearson"]
    best = best.assign(behind_best=by_model.transform("max") - best["pearson"])
    return best[best["pearson"] >= by_model.cummax()].reset_index(drop=True)


def gold_rsa(study: Study) -> pd.DataFrame:
    """Spearman between the gold dissimilarities and each layer's and representation's."""
    return stored(study.scored(), "pair_rsa", STAGED + pair_rsa.COLUMNS["pair_rsa"])


def reweighted_rsa(study: Study) -> pd.DataFrame:
    """The cross-validated Spearman of the best weighted sum: within a layer, or 0 for all."""
    return stored(study.scored(), "reweighted_rsa", STAGED + pair_rsa.COLUMNS["reweighted_rsa"])


def rsa_weights(study: Study) -> pd.DataFrame:
    """The weights of those sums. Surface features stand under layer 0."""
    return stored(study.scored(), "rsa_weights", ["stage", *pair_rsa.COLUMNS["rsa_weights"]])


def best_rsa(study: Study) -> pd.DataFrame:
    """For each model and stage: the best single matrix, the reweighted sum, and its control."""
    keys = ["task", "model", "stage"]
    single = _means(gold_rsa(study), [*keys, "layer", "representation"], ["spearman"])
    best = single.sort_values("spearman", ascending=False).drop_duplicates(keys).sort_index()
    whole = reweighted_rsa(study).query(f"within_layer == {pair_rsa.ALL_LAYERS}")
    summed = _means(whole, keys, ["spearman", "shuffled"])
    return best.merge(summed.rename(columns={"spearman": "reweighted"}), on=keys)


def _mean_decoding(study: Study) -> pd.DataFrame:
    tuned = decoding(study).query(f"stage == '{FINE_TUNED}'")
    return _means(tuned, ["task", "model", "representation", "layer", "depth"], ["pearson"])


def _means(table: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    """Over seeds and folds."""
    numbers = table.astype(dict.fromkeys(values, float))
    return numbers.groupby(keys, sort=False)[values].mean().reset_index()


def _each(study: Study) -> Iterator[tuple[str, Scored]]:
    for task, _ in study.scored().parts():
        if found := scored(study.scored().only(task), task):
            yield task, found


@lru_cache(maxsize=64)
def _summary(found: Scored) -> list[tuple[object, ...]]:
    gold = found.pairs["score"].to_numpy()
    return [
        (
            *(model, *own.shape),
            *correlation.with_interval(own, gold),
            *correlation.with_interval(correlation.ranks(own), correlation.ranks(gold)),
        )
        for model, own in found.predictions.items()
    ]


@lru_cache(maxsize=64)
def _loss_table(found: Scored) -> pd.DataFrame:
    gold = found.pairs["score"].to_numpy()
    return surface.loss_table((found.predictions[ENSEMBLE][0] - gold) ** 2, gold, found.pairs)
