"""What a model has to beat: linear models of words, and always giving the commonest label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from sufo_core.config.models import L1_NGRAMS, MAJORITY, TFIDF
from sufo_core.reading.focus import TOKEN
from sufo_core.reading.linear import LinearModel, fit_l1
from sufo_core.reading.ngrams import Vocabulary, sample_rows
from sufo_core.stats.scores import confusion, macro_f1

INVERSE_PENALTIES = (1, 10, 100)
MAX_TERMS = 50_000
MAX_CHARACTERS = 30_000_000  # that the L1 model is fitted to: about 10,000 pathology reports


def baseline_predictions(
    texts: Sequence[tuple[str, ...]], labels: np.ndarray, splits: np.ndarray, n_labels: int
) -> pd.DataFrame:
    """A column of predicted labels for each baseline, a row a report."""
    found = baseline_probabilities(texts, texts, labels, splits, n_labels)
    answers = {name: own.argmax(axis=1) for name, own in found.items()}
    return pd.DataFrame(answers).assign(
        **{MAJORITY: np.bincount(labels[splits == "train"]).argmax()}
    )


def baseline_probabilities(
    passages: Sequence[tuple[str, ...]],
    whole: Sequence[tuple[str, ...]],
    labels: np.ndarray,
    splits: np.ndarray,
    n_labels: int,
) -> dict[str, np.ndarray]:
    """(reports, labels) for TF-IDF, which reads the passages, and L1, which reads it all."""
    train, validation = np.flatnonzero(splits == "train"), np.flatnonzero(splits == "validation")
    terms = term_weights(passages, train)
    classifier = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
    candidates = np.zeros((len(INVERSE_PENALTIES), len(labels), n_labels))
    with threadpool_limits(1):
        for candidate, inverse in zip(candidates, INVERSE_PENALTIES, strict=True):
            classifier.set_params(C=inverse).fit(terms[train], labels[train])
            candidate[:, classifier.classes_] = classifier.predict_proba(terms)
    counts = confusion(labels[validation], candidates[:, validation].argmax(axis=2), n_labels)
    return {
        L1_NGRAMS: _l1_probabilities(list(map(" ".join, whole)), labels, train, n_labels),
        TFIDF: candidates[macro_f1(counts).argmax()],
    }


def _l1_probabilities(
    texts: Sequence[str], labels: np.ndarray, train: np.ndarray, n_labels: int
) -> np.ndarray:
    vocabulary, model = fit_whole_text([texts[row] for row in train], labels[train], n_labels)
    return model.probabilities(vocabulary.presence(texts))


def fit_whole_text(
    texts: Sequence[str], labels: np.ndarray, n_labels: int
) -> tuple[Vocabulary, LinearModel]:
    """The L1 baseline, with only the few n-grams that it gives a weight. Many texts are sampled."""
    rows = sample_rows(texts, MAX_CHARACTERS)
    sample = [texts[row] for row in rows]
    vocabulary = Vocabulary.learn(sample)
    model = fit_l1(vocabulary.presence(sample), labels[rows], n_labels)
    used = model.coef.any(axis=0)
    return Vocabulary(vocabulary.hashes[used]), replace(model, coef=model.coef[:, used])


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
