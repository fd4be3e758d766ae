"""Small models of the few features that tell the labels apart, and where those stand in a report.

Every report is judged by models that saw neither it nor the other reports of its fold.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.ensemble import ExtraTreesClassifier

from sufo_core.queue.features import Occurrences, learn_features, occurrences
from sufo_core.reading.focus import Span
from sufo_core.reading.linear import fit_l1
from sufo_core.reading.ngrams import Vocabulary, sample_rows

MAX_TRAINING_CHARACTERS, MAX_TRAINING_ROWS = 6_000_000, 8000
FEATURES, LEAST_FEATURES_A_LABEL = 600, 40  # of each kind, for a linear model
FOREST_SHARE, TREES = 0.25, 50  # The forest takes the best of those features.
UNIT_Z = 6.5  # A feature with a higher z-score than this is penalised less, a lower one more.
LIKELY_LABELS, CUES_A_LABEL = 2, 3
CUE_PEAK, CUE_EDGE = 0.5, 0.25  # of the strongest cue's weight, and of a cue's own
LONGEST_WORD = 24
MODELS = 4  # one for each kind of feature, and the forest

Cue = tuple[int, int, int]  # a label, and the start and end of words that speak for it


@dataclass(frozen=True)
class Judged:
    probabilities: np.ndarray  # (MODELS, reports, labels)
    support: np.ndarray  # (reports,), the weight of the features for the best-supported label
    cues: list[list[Cue]]  # for each report's likeliest labels, the strongest first


def cross_val_judge(
    texts: Sequence[str], labels: np.ndarray, folds: np.ndarray, n_labels: int
) -> Judged:
    """Judge each fold's texts by models of the other folds. Labels and folds are (reports,)."""
    # Counting a short text as longer caps the number of rows too.
    padded = [text.ljust(MAX_TRAINING_CHARACTERS // MAX_TRAINING_ROWS) for text in texts]
    sample = sample_rows(padded, MAX_TRAINING_CHARACTERS)
    features = learn_features([texts[row] for row in sample])
    probabilities = np.full((MODELS, len(texts), n_labels), 1 / n_labels)
    support = np.zeros(len(texts))
    cues: list[list[Cue]] = [[] for _ in texts]
    for fold in np.unique(folds):
        train, held = np.flatnonzero(folds[sample] != fold), np.flatnonzero(folds == fold)
        if len(np.unique(labels[sample][train])) < 2:
            continue
        model = CueModel(
            [(known, matrix[train]) for known, matrix in features], labels[sample][train], n_labels
        )
        held_texts = [texts[row] for row in held.tolist()]
        for batch, kinds in occurrences(held_texts):
            judged, rows = model.judge(held_texts[batch], kinds), held[batch]
            probabilities[:, rows], support[rows] = judged.probabilities, judged.support
            for row, own in zip(rows, judged.cues, strict=True):
                cues[row] = own
    return Judged(probabilities, support, cues)


class CueModel:
    """An L1 model for each kind of feature, and a forest for what they mean in combination."""

    def __init__(
        self, features: Sequence[tuple[Vocabulary, csr_array]], labels: np.ndarray, n_labels: int
    ) -> None:
        self.n_labels = n_labels
        self.vocabularies, self.linear, chosen = [], [], []
        for vocabulary, presence in features:
            columns, z_scores = _most_telling(presence, labels, n_labels)
            scale = (z_scores / UNIT_Z).astype(np.float32)
            chosen.append(presence[:, columns])
            model = fit_l1(csr_array(chosen[-1] * scale), labels, n_labels)
            model.coef[:] *= scale
            self.vocabularies.append(Vocabulary(vocabulary.hashes[columns]))
            self.linear.append(model)
        self.forest = ExtraTreesClassifier(
            TREES, max_features=0.1, min_samples_leaf=2, random_state=0
        ).fit(_for_forest(chosen), labels)

    def judge(self, texts: Sequence[str], kinds: Sequence[Occurrences]) -> Judged:
        held = [kind.presence(known) for kind, known in zip(kinds, self.vocabularies, strict=True)]
        probabilities = np.zeros((MODELS, len(texts), self.n_labels))
        support = np.zeros((len(texts), self.n_labels))
        for place, (model, presence) in enumerate(zip(self.linear, held, strict=True)):
            probabilities[place] = model.probabilities(presence)
            support += presence @ model.coef.clip(0).T
        probabilities[-1][:, self.forest.classes_] = self.forest.predict_proba(_for_forest(held))
        likely = np.argsort(-probabilities.mean(axis=0), axis=1)[:, :LIKELY_LABELS]
        cues: list[list[Cue]] = [[] for _ in texts]
        offsets = np.cumsum([0, *map(len, texts)])
        for labels in likely.T:
            weights = self._character_weights(kinds, labels, offsets)
            for row, own in enumerate(np.split(weights, offsets[1:-1])):
                cues[row] += [(int(labels[row]), *span) for span in _peaks(texts[row], own)]
        return Judged(probabilities, support.max(axis=1), cues)

    def _character_weights(
        self, kinds: Sequence[Occurrences], labels: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """For the texts end to end: how much each character speaks for its text's label."""
        steps = np.zeros(offsets[-1] + 1)
        for kind, vocabulary, model in zip(kinds, self.vocabularies, self.linear, strict=True):
            columns = vocabulary.columns(kind.hashes)
            known = np.flatnonzero(columns >= 0)
            rows = kind.rows[known]
            weights = model.coef[labels[rows], columns[known]].clip(0)
            np.add.at(steps, offsets[rows] + kind.starts[known], weights)
            np.add.at(steps, offsets[rows] + kind.ends[known], -weights)
        return np.asarray(steps.cumsum()[:-1].round(6))


def _most_telling(
    presence: csr_array, labels: np.ndarray, n_labels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that go most with or against a label, the best first, and their z-scores."""
    members = np.eye(n_labels, dtype=np.float32)[labels]
    counts, shares = np.ascontiguousarray((presence.T @ members).T), members.mean(axis=0)[:, None]
    holders = counts.sum(axis=0)
    spread = np.sqrt((holders + 2) * (1 - holders / (len(labels) + 1)))
    z_scores = abs(counts - holders * shares) / spread / np.sqrt(shares * (1 - shares) + 1e-9)
    each = FEATURES if n_labels == 2 else max(FEATURES // n_labels, LEAST_FEATURES_A_LABEL)
    best = np.array([pd.Series(own).nlargest(each).index for own in z_scores], dtype=int)
    # Labels take turns, so that any first part of the list serves them all.
    columns = pd.unique(best.T.ravel())
    return columns, z_scores[:, columns].max(axis=0)


def _for_forest(kinds: Sequence[csr_array]) -> np.ndarray:
    best = [kind[:, : int(FOREST_SHARE * kind.shape[1])].toarray() for kind in kinds]
    return np.hstack([*best, np.zeros((len(best[0]), 1), np.float32)])  # It needs one column.


def _peaks(text: str, weights: np.ndarray) -> list[Span]:
    """Whole words around the highest of the characters' weights, which it uses up."""
    spans: list[Span] = []
    least = CUE_PEAK * weights.max(initial=0)
    while least and len(spans) < CUES_A_LABEL and weights[peak := int(weights.argmax())] >= least:
        is_low = np.append(weights < CUE_EDGE * weights[peak], True)
        start = peak + 1 - int(np.append(is_low[peak::-1], True).argmax())
        end = peak + int(is_low[peak:].argmax())
        start -= len(re.split(r"\W", text[max(0, start - LONGEST_WORD) : start])[-1])
        end += len(re.split(r"\W", text[end : end + LONGEST_WORD])[0])
        spans.append((start, end))
        weights[start:end] = 0
    return spans
