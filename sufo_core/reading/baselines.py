"""What a model has to beat: a classifier of word counts, and always giving the commonest label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from sufo_core.config.models import MAJORITY, TFIDF
from sufo_core.reading.focus import TOKEN
from sufo_core.stats.scores import confusion, macro_f1

INVERSE_PENALTIES = (1, 10, 100)
MAX_TERMS = 50_000


def baseline_predictions(
    texts: Sequence[tuple[str, ...]], labels: np.ndarray, splits: np.ndarray, n_labels: int
) -> pd.DataFrame:
    """A column of predicted labels for each baseline, a row a report."""
    train, validation = np.flatnonzero(splits == "train"), np.flatnonzero(splits == "validation")
    terms = term_weights(texts, train)
    classifier = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
    with threadpool_limits(1):
        candidates = [
            classifier.set_params(C=inverse).fit(terms[train], labels[train]).predict(terms)
            for inverse in INVERSE_PENALTIES
        ]
    counts = confusion(labels[validation], np.array(candidates)[:, validation], n_labels)
    best = candidates[macro_f1(counts).argmax()]
    return pd.DataFrame({TFIDF: best, MAJORITY: np.bincount(labels[train]).argmax()})


def baseline_scores(
    pairs: Sequence[tuple[str, ...]], scores: np.ndarray, splits: np.ndarray
) -> np.ndarray:
    """A predicted score for each pair, by ridge regression on the same word counts."""
    train, validation = np.flatnonzero(splits == "train"), splits == "validation"
    terms = term_weights(pairs, train)
    # How much of the two texts is shared says more than which words are.
    terms = hstack([terms, terms[:, -(terms.shape[1] // 4) :].sum(axis=1)], format="csr")
    with threadpool_limits(1):
        candidates = [
            Ridge(10 / inverse).fit(terms[train], scores[train]).predict(terms)
            for inverse in INVERSE_PENALTIES
        ]
    return np.asarray(min(candidates, key=lambda own: np.square(own - scores)[validation].sum()))


def term_weights(texts: Sequence[tuple[str, ...]], train: np.ndarray, longest_run: int = 2) -> Any:
    vectorizer = TfidfVectorizer(
        token_pattern=TOKEN, ngram_range=(1, longest_run), sublinear_tf=True, max_features=MAX_TERMS
    )
    vectorizer.fit(part for row in train for part in texts[row])
    parts = [vectorizer.transform(part) for part in zip(*texts, strict=True)]
    if len(parts) == 2:
        # A pair's label lies in what its texts share, and in what they do not.
        parts += [abs(parts[0] - parts[1]), parts[0].multiply(parts[1])]
    return hstack(parts, format="csr")
