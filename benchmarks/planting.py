"""Plants wrong labels in real tables, and writes a study for each planting."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.studies import PROSTATE_TASKS, write_study
from sufo_core.reading.focus import TOKEN

SHARE = 0.05
ABSTRACTS = 800
FLIPS = ("random", "confusable")
# The ranking was settled on these alone, and is reported on the other seeds.
TUNING_TASKS, TUNING_SEEDS = ("primary_gleason", "seminal_vesicle_invasion"), (0, 3)
REPORTED_SEEDS = (1, 2)


@dataclass(frozen=True)
class Planting:
    task: str
    flip: str
    seed: int
    study_file: Path
    flipped: set[str]


def out_of_fold(features: object, labels: pd.Series, inverse_penalty: float = 10) -> np.ndarray:
    classifier = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(classifier, features, labels, cv=folds, method="predict_proba")


def tfidf(texts: pd.Series) -> object:
    counting = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    return counting.fit_transform(texts)


def plantings(prostate: Path, abstracts: Path, folder: Path, model: str) -> Iterator[Planting]:
    reports = pd.read_csv(prostate, dtype=str).dropna(subset="text")
    reports = reports[reports["text"].str.contains(r"\w")]
    topics = pd.read_csv(abstracts, dtype=str).sample(ABSTRACTS, random_state=0)
    topics = topics.rename(columns={"id": "report_id", "label": "abstracts"})
    for name, task in (PROSTATE_TASKS | {"abstracts": {}}).items():
        table = (topics if name == "abstracts" else reports)[["report_id", "text", name]].dropna()
        table = table[~table[name].isin(task.get("exclude", []))].reset_index(drop=True)
        rivals = _most_confusable(table["text"], table[name])
        seeds = REPORTED_SEEDS + (TUNING_SEEDS if name in TUNING_TASKS else ())
        columns = {}
        for flip, seed in product(FLIPS, seeds):
            rng, labels = np.random.default_rng([seed, FLIPS.index(flip)]), table[name].copy()
            for row in rng.choice(len(table), round(SHARE * len(table)), replace=False):
                others = sorted(rivals.keys() - {labels[row]})
                labels[row] = rng.choice(others) if flip == "random" else rivals[labels[row]]
            columns[column := f"{flip}{seed}"] = labels
            path, tasks = folder / f"{name}-{column}.toml", {name: task | {"label": column}}
            write_study(path, f"{name}.csv", tasks, model, seeds=[seed])
            yield Planting(name, flip, seed, path, set(table["report_id"][labels != table[name]]))
        table.assign(**columns).to_csv(folder / f"{name}.csv", index=False)


def _most_confusable(texts: pd.Series, labels: pd.Series) -> dict[str, str]:
    """For each label, the other one that a word-count classifier leans to most."""
    chances = pd.DataFrame(out_of_fold(tfidf(texts), labels), columns=sorted(labels.unique()))
    means = chances.groupby(labels).mean()
    return {label: row.drop(label).idxmax() for label, row in means.iterrows()}
