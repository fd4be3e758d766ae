"""What logistic regression makes of each report, and of its passages one at a time.

Every report is judged by models that saw neither it nor its copies.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from sufo_core.reading.baselines import MAX_TERMS, term_weights
from sufo_core.reading.focus import TOKEN, Span
from sufo_core.reading.passages import GAP, window

MAX_TRAINING_ROWS = 4000  # rows that one model is fitted on
MAX_COEFFICIENTS = 200_000  # of one model, which sets its time where there are many labels
INVERSE_PENALTY = 10
CLOSE_BEFORE, CLOSE_AFTER = 15, 30  # characters
MAX_PASSAGES = 40  # of one report
NEAR_CHARACTERS = 60  # Findings closer than this are parts of one statement.
RARE_SHARE, UNUSUAL_SHARE = 0.03, 0.1  # of reports
SIMILAR, SIMILAR_AMONG, SIMILAR_AT_ONCE = 3, 2000, 1000
SENTENCE_END = re.compile(r"\.\s|\n\s*\n")
SIGNS = ["conflict", "is_one_statement", "silence", "rarity", "findings"]


def passage_proba(
    texts: Sequence[tuple[str, ...]], labels: np.ndarray, folds: np.ndarray, n_labels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities (reports, labels) from short texts or pairs, and each one's most alike rows."""
    terms = term_weights(texts, _sample(np.arange(len(texts)), MAX_TRAINING_ROWS), longest_run=3)
    return cross_val_proba(terms, labels, folds, n_labels), _most_similar(terms)


def topic_proba(
    texts: Sequence[tuple[str, ...]], labels: np.ndarray, folds: np.ndarray, n_labels: int
) -> np.ndarray:
    """Probabilities (reports, labels) from TF-IDF, for a label that no few words give away."""
    terms = term_weights(texts, _sample(np.arange(len(texts)), MAX_TRAINING_ROWS), longest_run=1)
    return cross_val_proba(terms, labels, folds, n_labels, by_contrast=False)


def close_text(text: str, hits: Sequence[Span]) -> str:
    """A little around every hit: a linear model has no token budget, and no sense of distance."""
    spans = sorted(set(hits[:MAX_PASSAGES]))
    return f" {GAP} ".join(text[max(0, a - CLOSE_BEFORE) : b + CLOSE_AFTER] for a, b in spans)


def finding_passages(text: str, hits: Sequence[Span]) -> list[Span]:
    """The part of each hit's sentence that is near it, and not nearer to the next."""
    spans = []
    ordered = sorted(set(hits[:MAX_PASSAGES]))
    for hit, following in pairwise([*ordered, (len(text), len(text))]):
        start, end = window(hit)
        start = max([start, *(stop.end() for stop in SENTENCE_END.finditer(text, start, hit[0]))])
        stop = SENTENCE_END.search(text, hit[1], end)
        spans.append((start, max(hit[1], min(stop.start() if stop else end, following[0]))))
    return spans


def passage_signs(
    texts: Sequence[str],
    passages: Sequence[Sequence[Span]],
    labels: np.ndarray,
    folds: np.ndarray,
    n_labels: int,
) -> pd.DataFrame:
    """SIGNS for each report, from 0 to 1: two passages disagree, and do so side by side; none
    speaks; one has rare words; one statement holds several findings, where few do.
    """
    owner = np.repeat(np.arange(len(texts)), list(map(len, passages)))
    if len(np.unique(owner)) < len(texts) / 2:
        return pd.DataFrame(0.0, index=range(len(texts)), columns=SIGNS)
    spans = np.array([span for own in passages for span in own])
    pieces = [
        texts[row][start:end] for row, (start, end) in zip(owner.tolist(), spans, strict=True)
    ]
    counting = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 3), max_features=MAX_TERMS)
    sample = _sample(np.arange(len(pieces)), MAX_TRAINING_ROWS).tolist()
    terms = counting.fit(pieces[row] for row in sample).transform(pieces)
    probabilities = cross_val_proba(terms, labels[owner], folds[owner], n_labels)
    votes = probabilities.argmax(axis=1)
    # Some kinds of passage, such as an earlier biopsy's, often differ from the label. They
    # count for little.
    agrees = (votes == labels[owner]).astype(int)
    reliability = cross_val_proba(terms, agrees, folds[owner], 2, balanced=False)[:, 1]
    strength = reliability * (probabilities.max(axis=1) * n_labels - 1) / (n_labels - 1)

    rows = []
    for own in np.split(np.arange(len(owner)), np.cumsum(list(map(len, passages)))[:-1]):
        if not len(own):
            rows.append((0.0, 0.0, 1.0))
            continue
        lead = own[strength[own].argmax()]
        against = np.where(votes[own] != votes[lead], strength[own], 0)
        both = spans[[lead, own[against.argmax()]]]
        is_near = both[:, 0].max() - both[:, 1].min() < NEAR_CHARACTERS
        rows.append((against.max(), float(is_near), 1 - strength[lead]))
    signs = pd.DataFrame(rows, columns=SIGNS[:3])
    follows = (owner[1:] == owner[:-1]) & (spans[1:, 0] - spans[:-1, 1] < NEAR_CHARACTERS)
    several = np.isin(np.arange(len(texts)), owner[1:][follows])
    findings = several * float(several.mean() < UNUSUAL_SHARE)
    return signs.assign(rarity=_rarity(pieces, owner, len(texts)), findings=findings)


def _rarity(pieces: Sequence[str], owner: np.ndarray, reports: int) -> np.ndarray:
    """The share of rare words in a report's oddest passage, beyond what is usual."""
    words = [set(re.findall(r"[^\W\d_]{2,}", piece.lower())) for piece in pieces]
    holders = Counter(
        word for _, word in {(o, w) for o, ws in zip(owner, words, strict=True) for w in ws}
    )
    rare = [sum(holders[w] <= RARE_SHARE * reports for w in own) / (len(own) + 1) for own in words]
    oddest = np.zeros(reports)
    np.maximum.at(oddest, owner, rare)
    return np.asarray((oddest - np.quantile(oddest, 0.85)).clip(0))


def cross_val_proba(
    terms: Any,
    labels: np.ndarray,
    folds: np.ndarray,
    n_labels: int,
    *,
    balanced: bool = True,
    by_contrast: bool = True,
) -> np.ndarray:
    """Out-of-fold probabilities (rows, labels) of logistic regression on (rows, terms)."""
    values = (terms > 0 if by_contrast else terms).astype(np.float32)
    found = np.zeros((len(labels), n_labels))
    classifier = LogisticRegression(
        C=INVERSE_PENALTY, class_weight="balanced" if balanced else None, tol=1e-3, max_iter=1000
    )
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        train = _sample(np.flatnonzero(folds != fold), MAX_TRAINING_ROWS)
        known = np.unique(labels[train])
        holders = np.bincount(values[train].indices, minlength=values.shape[1])
        weights = (holders > 1).astype(float)
        if by_contrast and len(known):
            weights *= _contrast(values[train], labels[train])
        merit = (weights if by_contrast else holders)[used := np.flatnonzero(weights)]
        used = np.sort(used[np.argsort(-merit, kind="stable")[: MAX_COEFFICIENTS // n_labels]])
        if len(known) < 2 or not len(used):
            found[np.ix_(held, known if len(known) else np.arange(n_labels))] = 1
            continue
        taught, asked = (
            normalize(values[rows][:, used].multiply(weights[used]).tocsr())
            for rows in (train, held)
        )
        found[np.ix_(held, known)] = classifier.fit(taught, labels[train]).predict_proba(asked)
    return np.asarray(found / found.sum(axis=1, keepdims=True))


def _contrast(present: Any, labels: np.ndarray) -> np.ndarray:
    """How differently the labels use each term. Weighing by it drowns out the boilerplate."""
    shares = np.vstack([present[labels == label].mean(axis=0) for label in np.unique(labels)])
    shares = np.asarray(shares)
    return np.asarray(np.sqrt(shares.var(axis=0) / (shares.mean(axis=0) + 0.05)))


def _most_similar(terms: Any) -> np.ndarray:
    """Among a sample, in a large study, so that the time grows in step with its size."""
    among = _sample(np.arange(terms.shape[0]), SIMILAR_AMONG)
    used = np.unique(terms[among].indices)
    terms = terms[:, used].astype(np.float32)
    others, found = terms[among].T.tocsr(), []
    for start in range(0, terms.shape[0], SIMILAR_AT_ONCE):
        likeness = (terms[start : start + SIMILAR_AT_ONCE] @ others).toarray()
        likeness[np.arange(start, start + len(likeness))[:, None] == among] = -1
        best = np.argpartition(-likeness, range(min(SIMILAR, len(among) - 1)), axis=1)
        found.append(among[best[:, : min(SIMILAR, len(among) - 1)]])
    return np.concatenate(found)


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
