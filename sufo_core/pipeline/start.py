"""What is measured of a model before fine-tuning: once, for all its seeds and folds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sufo_core.pipeline.jobs import Job
from sufo_core.stats.perplexity import perplexity, sample_texts
from sufo_core.study.cache import FEATURES, Cache
from sufo_core.study.run import PerplexityResult
from sufo_core.training.batches import Tokens
from sufo_core.training.classifier import Advance, Features
from sufo_core.training.masked import masked_log_probabilities
from sufo_core.training.pooling import pool_pairs
from sufo_core.training.pretrained import Pretrained


class Start:
    def __init__(
        self, folder: Path, job: Job, pretrained: Pretrained, tokens: Sequence[Tokens], device: str
    ) -> None:
        self._job, self._pretrained = job, pretrained
        self._tokens, self._device = tokens, device
        self._cache = Cache(folder, job.id.pretrained_key)

    def features(self, advance: Advance) -> np.ndarray:
        return self._cache.array(FEATURES, lambda: self._model().extract(self._tokens, advance))

    def pool(self, pairs: Sequence[Tokens]) -> np.ndarray:
        return pool_pairs(self._model(), pairs)

    def _model(self) -> Features:
        return Features(self._pretrained.load_weights(), self._pretrained.tokenizer).to(
            self._device
        )

    def random_features(self) -> np.ndarray:
        return self._pretrained.random_features(self._device).extract(self._tokens, exact=False)

    def perplexity(self) -> PerplexityResult:
        if self._pretrained.is_decoder:
            return "not measured"  # Its perplexity cannot be set beside that of masked words.
        passages = self._job.case.passages
        sample = sample_texts(passages.rows)

        def score() -> np.ndarray:
            found = masked_log_probabilities(self._pretrained, sample, self._device)
            return np.empty(0) if found is None else found

        scored = self._cache.array(f"masked-{passages.key}.npy", score)
        characters = sum(len(piece) for piece in sample)
        return perplexity(scored, characters) if len(scored) else "no language-model head"
