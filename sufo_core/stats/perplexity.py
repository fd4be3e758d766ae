"""Perplexity: how surprised a pretrained model is by the reports."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SAMPLE_CHARACTERS = 12_000
# Within any usual model's reach, so that every character is scored.
PIECE_CHARACTERS = 500


@dataclass(frozen=True)
class Perplexity:
    tokens: int
    characters: int
    per_token: float
    per_character: float


def sample_texts(texts: Sequence[tuple[str, ...]]) -> list[str]:
    """A piece each of a seeded sample, cut by characters so that all vocabularies meet the same."""
    rng = np.random.default_rng(0)
    sample: list[str] = []
    for row in rng.permutation(len(texts)):
        if sum(map(len, sample)) >= SAMPLE_CHARACTERS:
            break
        pieces = textwrap.wrap(" ".join(" ".join(texts[row]).split()), PIECE_CHARACTERS)
        sample += pieces and [pieces[rng.integers(len(pieces))]]
    return sample


def perplexity(log_probabilities: np.ndarray, characters: int) -> Perplexity:
    """From the natural logarithm of each masked token's probability."""
    surprise, tokens = -log_probabilities.sum(dtype=np.float64), len(log_probabilities)
    per_token, per_character = np.exp(surprise / np.array([tokens, characters])).tolist()
    return Perplexity(tokens, characters, per_token, per_character)
