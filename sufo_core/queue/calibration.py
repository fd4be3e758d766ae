"""Turns several models' out-of-fold probabilities into the probability that a label is wrong.

The true label follows a weighted product of the models' probabilities, and the recorded label
follows from the true one by a noise matrix. The noise is counted on the reports that the models
are surest of, and the weights are then fitted by maximum likelihood. So a weak model gets small
weights and accuses nobody, while a strong model's confident disagreements count against the labels.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

FLOOR = 0.05  # shared among the labels, so that no model's zero is final
PENALTY, DEPARTURE_PENALTY = 0.5, 2.0
SUREST_SHARE = 0.5  # of the reports that the models give each label
USUAL_ERROR_RATE, MAX_ERROR_RATE = 0.06, 0.15
# In reports: the weight of the usual rate in a task's, and of the task's rate in a label's.
RATE_PRIOR, LABEL_PRIOR = 30, 20
# Without a limit, a rare label that no model has learned would be explained as nothing but errors.
MAX_WRONG_OF_A_LABEL = 0.3
MAX_FITTED_ROWS = 5000
# Models are near chance unless they explain this share of the labels' entropy, and this many nats.
LEAST_EXPLAINED, LEAST_GAIN = 0.06, 8
STRONG = 0.3  # a share of that entropy too


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray  # (models,)
    bias: np.ndarray  # (labels,)
    noise: np.ndarray  # (true label, recorded label), where each row sums to 1
    explained: float  # the share of the labels' entropy that the models account for
    gain: float  # the same in nats, over all reports

    @property
    def is_near_chance(self) -> bool:
        return self.explained < LEAST_EXPLAINED or self.gain < LEAST_GAIN

    @property
    def is_strong(self) -> bool:
        return self.explained >= STRONG and not self.is_near_chance

    def pooled(self, opinions: np.ndarray) -> np.ndarray:
        """One opinion (reports, labels) from the models' (models, reports, labels)."""
        return np.asarray(np.tensordot(self.weights, opinions, 1))

    def from_text(self, opinions: np.ndarray) -> np.ndarray:
        """The true label's probabilities (reports, labels), from (models, reports, labels)."""
        return np.asarray(softmax(self.pooled(opinions) + self.bias, axis=1))

    def posterior(self, opinions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The same, given the recorded labels (reports,) too."""
        joint = self.from_text(opinions) * self.noise.T[labels]
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))


def as_opinion(probabilities: np.ndarray) -> np.ndarray:
    """Log probabilities (..., labels), with a floor and about a mean of 0."""
    logs = np.log(probabilities.astype(float) + FLOOR / probabilities.shape[-1])
    return np.asarray(logs - logs.mean(axis=-1, keepdims=True))


def calibrate(
    opinions: np.ndarray, labels: np.ndarray, first: Calibration | None = None
) -> Calibration:
    """Fit to opinions (models, reports, labels) of reports that those models were not taught.

    With `first`, the first opinion is the one that it pooled, and the fit departs from it only as
    far as these reports demand.
    """
    from scipy.optimize import minimize  # Slow to import.

    rows = np.random.default_rng(0).permutation(len(labels))[:MAX_FITTED_ROWS]
    opinions, labels = opinions[:, rows], labels[rows]
    n_models, _, n_labels = opinions.shape
    shares = (np.bincount(labels, minlength=n_labels) + 0.5) / (len(labels) + n_labels / 2)

    def fit(noise: np.ndarray, prior: np.ndarray, penalty: float) -> Calibration:
        given, bounds = (opinions, noise.T[labels], prior, penalty), [(0.0, np.inf)] * n_models
        bounds += [(-np.inf, np.inf)] * n_labels
        fitted = minimize(penalised_loss, prior, given, jac=True, bounds=bounds).x
        entropy = -np.log(shares[labels]).sum()
        gain = entropy - penalised_loss(fitted, *given[:3], 0)[0]
        return Calibration(fitted[:n_models], fitted[n_models:], noise, gain / entropy, gain)

    if first:
        prior = np.r_[np.eye(n_models)[0], first.bias]
        # Where only the later opinions are any good, they alone can show the noise.
        if first.is_strong:
            return fit(first.noise, prior, DEPARTURE_PENALTY)
        penalty = DEPARTURE_PENALTY
    else:
        bias, penalty = _matching_bias(opinions.mean(axis=0), shares), PENALTY
        prior = np.r_[np.full(n_models, 1 / n_models), bias]
    rough = fit(_limited(_even_noise(USUAL_ERROR_RATE, n_labels), shares), prior, penalty)
    if not rough.is_strong:  # Even at their surest, such models are often the ones who err.
        return rough
    return fit(_limited(_counted_noise(rough.from_text(opinions), labels), shares), prior, penalty)


def penalised_loss(
    parameters: np.ndarray,
    opinions: np.ndarray,
    likelihoods: np.ndarray,
    prior: np.ndarray,
    penalty: float,
) -> tuple[float, np.ndarray]:
    """The negative log posterior of the weights and biases, and its gradient.

    `likelihoods` (reports, labels) is that of the recorded label, if each label were the true one.
    """
    weights, bias = parameters[: len(opinions)], parameters[len(opinions) :]
    true = softmax(np.tensordot(weights, opinions, 1) + bias, axis=1)
    recorded, departure = (true * likelihoods).sum(axis=1, keepdims=True), parameters - prior
    residual = true - true * likelihoods / recorded
    gradient = np.r_[np.tensordot(opinions, residual, 2), residual.sum(axis=0)]
    loss = penalty * departure @ departure - np.log(recorded).sum()
    return float(loss), gradient + 2 * penalty * departure


def _counted_noise(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Where the models are surest, a label that differs from theirs is taken for an error."""
    predicted, n_labels = probabilities.argmax(axis=1), probabilities.shape[1]
    sureness = pd.Series(probabilities.max(axis=1)).groupby(predicted).rank(pct=True)
    is_sure = sureness.to_numpy() >= 1 - SUREST_SHARE
    counts = np.zeros((n_labels, n_labels))
    np.add.at(counts, (predicted[is_sure], labels[is_sure]), 1)
    errors = counts.sum() - counts.trace() + RATE_PRIOR * USUAL_ERROR_RATE
    counts += LABEL_PRIOR * _even_noise(errors / (counts.sum() + RATE_PRIOR), n_labels)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _even_noise(rate: float, n_labels: int) -> np.ndarray:
    return np.where(np.eye(n_labels), 1 - rate, rate / (n_labels - 1))


def _limited(noise: np.ndarray, shares: np.ndarray) -> np.ndarray:
    errors = noise * (1 - np.eye(len(noise)))
    errors *= min(1, MAX_ERROR_RATE / (shares @ errors).sum())
    errors *= np.minimum(1, MAX_WRONG_OF_A_LABEL * shares / (shares @ errors))
    return np.asarray(errors + np.diag(1 - errors.sum(axis=1)))


def _matching_bias(opinion: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The bias (labels,) under which an opinion gives each label its share of the reports.

    From anywhere else, the fit could not lift a label that the models never give.
    """
    bias = np.zeros(len(shares))
    for _ in range(20):
        bias += np.log(shares / softmax(opinion + bias, axis=1).mean(axis=0))
    return bias
