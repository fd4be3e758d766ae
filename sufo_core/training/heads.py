"""Heads that are right from the first step, so that early gradients do not wreck the encoder."""

import numpy as np

from sufo_core.stats.probing import LinearHead

# Of a standardised score against the cosine. An encoder whose cosines hardly differ would
# otherwise get a slope so steep that any step throws it off.
SLOPES = 1, 8
WIDEST_LOGITS = 2  # as a standard deviation


def centroid_head(features: np.ndarray, labels: np.ndarray, n_labels: int) -> LinearHead:
    """Points each label's weights at the mean of its reports' features (reports, width)."""
    present = np.unique(labels)
    centroids = np.stack([features[labels == label].mean(axis=0) for label in present])
    centre = centroids.mean(axis=0)
    weights = np.zeros((n_labels, features.shape[1]))
    weights[present] = centroids - centre
    weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-9)
    # Some decoders' features are so large that the first answers would be far too sure.
    weights /= max(1, ((features - centre) @ weights.T).std() / WIDEST_LOGITS)
    return LinearHead(weights.T, -weights @ centre)


def standardised_centroid_head(
    features: np.ndarray, labels: np.ndarray, n_labels: int
) -> LinearHead:
    """For a decoder, a few of whose features vary far more than the rest, and say little."""
    spread = features.std(axis=0, dtype=float).clip(1e-6)
    head = centroid_head(features / spread, labels, n_labels)
    return LinearHead(head.weights / spread[:, None], head.bias)


def cosines(features: np.ndarray) -> np.ndarray:
    """(pairs,), from the features (pairs, width) of pairs whose texts were encoded apart."""
    return np.asarray(features.sum(axis=1, dtype=float) / np.sqrt(features.shape[1]))


def cosine_head(features: np.ndarray, scores: np.ndarray) -> LinearHead:
    """Gives standardised scores (pairs,) as a straight line of those pairs' cosines."""
    found, width = cosines(features), features.shape[1]
    slope = np.clip(np.mean((found - found.mean()) * scores) / (found.var() + 1e-12), *SLOPES)
    weights = np.full((width, 1), slope / np.sqrt(width))
    return LinearHead(weights, np.array([scores.mean() - slope * found.mean()]))
