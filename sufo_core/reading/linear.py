"""Logistic regression with an L1 penalty, which picks the few n-grams that give a label."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_expit, softmax

INVERSE_PENALTY = 0.5


@dataclass(frozen=True)
class LinearModel:
    """One classifier for each label against the rest."""

    coef: np.ndarray  # (labels, n-grams)
    intercept: np.ndarray  # (labels,)

    def probabilities(self, presence: csr_array) -> np.ndarray:
        """(reports, labels), from which n-grams each report holds (reports, n-grams)."""
        return np.asarray(softmax(log_expit(presence @ self.coef.T + self.intercept), axis=1))


def fit_l1(
    presence: csr_array,
    labels: np.ndarray,
    n_labels: int,
    sample_weight: np.ndarray | None = None,
) -> LinearModel:
    """From (reports, n-grams) and label indices (reports,). Rare labels count as much as others."""
    coef, intercept = np.zeros((n_labels, presence.shape[1])), np.zeros(n_labels)
    for label in range(n_labels):
        if label == 1 and n_labels == 2:
            coef[1], intercept[1] = -coef[0], -intercept[0]
        else:
            coef[label], intercept[label] = fit_binary(presence, labels == label, sample_weight)
    return LinearModel(coef, intercept)


def fit_binary(
    presence: csr_array,
    is_label: np.ndarray,
    sample_weight: np.ndarray | None = None,
    *,
    tolerance: float = 1e-4,
) -> tuple[np.ndarray, float]:
    """The weights (n-grams,) and the intercept for one label against the rest."""
    from sklearn.linear_model import LogisticRegression  # which takes a second to import

    if is_label.all() or not is_label.any() or not presence.shape[1]:
        share = np.clip(is_label.mean(), 1e-6, 1 - 1e-6)
        return np.zeros(presence.shape[1]), float(np.log(share / (1 - share)))
    model = LogisticRegression(
        C=INVERSE_PENALTY,
        l1_ratio=1,
        solver="liblinear",
        class_weight="balanced",
        tol=tolerance,
        max_iter=1000,
        random_state=0,
    ).fit(presence, is_label, sample_weight)
    return model.coef_[0], float(model.intercept_[0])
