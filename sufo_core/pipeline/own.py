"""A run that SUFO fine-tunes itself."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sufo_core.config.training import Training
from sufo_core.pipeline.cache import RESUME, WEIGHTS, Cache
from sufo_core.pipeline.capture import Capture
from sufo_core.pipeline.cases import Texts
from sufo_core.pipeline.conclude import Outcome
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.pairs import analysed_rows
from sufo_core.pipeline.progress import Progress
from sufo_core.pipeline.start import Start
from sufo_core.training.batches import Tokens
from sufo_core.training.device import pick_device
from sufo_core.training.finetune import Examples, FineTuning, epoch_work
from sufo_core.training.optimizer import top_learning_rate
from sufo_core.training.pooling import pool_pairs
from sufo_core.training.pretrained import Pretrained

# A GPU's epoch can be shorter than the writing of its state.
GPU_SECONDS_BETWEEN_STATES = 120


@lru_cache(maxsize=1)
def _tokens(pretrained: Pretrained, texts: Texts) -> list[Tokens]:
    """A model's seeds and folds on a task follow each other, and share these."""
    return pretrained.tokenize(texts.rows)


class OwnRun:
    def __init__(self, job: Job, pretrained: Pretrained, settings: Training, device: str) -> None:
        pretrained.try_out()
        if settings.layer_decay < 1 and not pretrained.has_separate_layers:
            raise pretrained.refusal("has no separate layers for layer_decay to act on")
        self._job, self._pretrained, self._settings = job, pretrained, settings
        self._device = pick_device(device)
        self.known: dict[str, Any] = {
            "device": self._device,
            "model_revision": pretrained.revision,
            "learning_rate": top_learning_rate(settings, pretrained.config.hidden_size),
        }
        self.work = settings.epochs * epoch_work(job.case.splits) + len(job.case.splits)

    def cost(self) -> float:
        return self.work * self._pretrained.cost_of_report(self._job.case.passages.rows)

    def finish(self, folder: Path, progress: Progress) -> Outcome:
        job, case = self._job, self._job.case
        tokens = _tokens(self._pretrained, case.passages)
        start = Start(folder, job, self._pretrained, tokens, self._device)
        progress.stage("epoch 0")
        capture = Capture(case, start.features(progress.advance))
        tuning = FineTuning(
            self._pretrained,
            Examples(tokens, case.truth, case.splits, case.outputs),
            self._settings,
            seed=job.id.seed,
            device=self._device,
            advance=progress.advance,
        )
        cache = Cache(folder, job.id.key)
        self._train(tuning, capture, cache, progress)
        progress.stage("analysing")
        best = tuning.best_snapshot()
        cache.save_with(WEIGHTS, tuning.save_weights)
        pools = None
        if case.is_scored:
            pairs = [tokens[row] for row in analysed_rows(case.splits)]
            pools = partial(start.pool, pairs), pool_pairs(tuning.model, pairs)
        trained = tuning.history, best, tuning.best.epoch, tuning.model.linear_head()
        del tuning  # before the pretrained model is loaded again
        return Outcome(capture, *trained, start.random_features, start.perplexity(), pools)

    def _train(
        self, tuning: FineTuning, capture: Capture, cache: Cache, progress: Progress
    ) -> None:
        if state := cache.bundle(RESUME):
            tuning.resume(state)
            capture.resume(state)
            progress.skip(tuning.epochs_done * epoch_work(self._job.case.splits))
        del state
        pause = GPU_SECONDS_BETWEEN_STATES if self._device == "cuda" else 0
        saved_at, epochs = time.monotonic(), self._settings.epochs
        captured: Future[None] | None = None
        # An epoch's features are reduced while a GPU trains the next.
        with ThreadPoolExecutor(1) as aside:
            for epoch in range(tuning.epochs_done + 1, epochs + 1):
                progress.stage(f"epoch {epoch}/{epochs}")
                snapshot = tuning.train_epoch()
                if captured:
                    captured.result()
                captured = aside.submit(capture.add_epoch, epoch, snapshot)
                if time.monotonic() - saved_at >= pause:
                    captured.result()
                    cache.save_bundle(RESUME, tuning.state() | capture.state())
                    saved_at = time.monotonic()
        if captured:
            captured.result()
