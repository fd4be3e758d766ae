"""A run that SUFO fine-tunes itself."""

import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sufo_core.config.schedule import schedule
from sufo_core.config.training import Training
from sufo_core.files import new_folder
from sufo_core.pipeline.capture import Capture
from sufo_core.pipeline.conclude import Extract, Outcome
from sufo_core.pipeline.jobs import Job, is_apart
from sufo_core.pipeline.progress import Watcher
from sufo_core.pipeline.start import Start
from sufo_core.stats.decoding import analysed_rows
from sufo_core.stats.validation import DivergedError, Snapshot
from sufo_core.study.cache import RESUME, Cache
from sufo_core.study.format import FINE_TUNED, MODELS, PRETRAINED
from sufo_core.tasks import SIMILARITY
from sufo_core.training.device import pick_device
from sufo_core.training.finetune import Examples, FineTuning, stage_work
from sufo_core.training.fitted import FittedModel
from sufo_core.training.lora import require_peft
from sufo_core.training.optimizer import top_learning_rate
from sufo_core.training.pooling import pool_pairs
from sufo_core.training.pretrained import Pretrained

# A GPU's stage can be shorter than the writing of its state.
GPU_SECONDS_BETWEEN_STATES = 120
# Perturbed readings of each training report, and of all together: many reports need none.
MOST_READINGS, MOST_PERTURBED = 15, 8000
SECOND_TRY_RATE = 1 / 3
# Generous, with the copies that gradients, saved states and analyses make.
PROCESS_BYTES, BYTES_A_WEIGHT, BYTES_AN_ACTIVATION, BYTES_A_FEATURE = 1e9, 24, 100, 24


class OwnRun:
    def __init__(self, job: Job, pretrained: Pretrained, settings: Training, device: str) -> None:
        pretrained.try_out()
        if settings.layer_decay < 1 and not pretrained.has_separate_layers:
            raise pretrained.refusal("has no separate layers for layer_decay to act on")
        if settings.head == "pooler":
            pretrained.require_pooler()
        if pretrained.lora:
            require_peft()
        case = job.case
        assert case.readers, "SUFO's own runs always have a reader"
        rate = top_learning_rate(
            settings, pretrained.config.hidden_size, lora=bool(pretrained.lora)
        )
        self._job, self._pretrained = job, pretrained
        self._settings = settings.model_copy(update={"learning_rate": rate})
        self._readers, self._apart = case.readers, is_apart(case, settings)
        self._device = pick_device(device)
        self.known: dict[str, Any] = {
            "device": self._device,
            "model_revision": pretrained.revision,
            "learning_rate": rate,
        }
        self._schedule = schedule(settings, int((case.splits == "train").sum()), case.outputs)
        self._stage_work = stage_work(self._schedule, case.splits)
        self.work = self._schedule.stages * self._stage_work + len(case.splits)

    def cost(self) -> float:
        return self.work * self._pretrained.cost_of_report(self._job.case.passages.rows)

    def memory(self) -> float:
        if self._device != "cpu":
            return float("inf")
        config, rows = self._pretrained.config, self._job.case.passages.rows
        units, width = config.num_hidden_layers * config.hidden_size, config.hidden_size
        weights = (12 * units + config.vocab_size) * width
        batch = self._settings.batch_size * self._settings.max_tokens
        return float(
            PROCESS_BYTES
            + BYTES_A_WEIGHT * weights
            + units * (BYTES_AN_ACTIVATION * batch + BYTES_A_FEATURE * len(rows))
        )

    def finish(self, folder: Path, progress: Watcher) -> Outcome:
        job, case, examples = self._job, self._job.case, self._examples()
        start = Start(folder, job, self._pretrained, examples.tokens, self._device)
        progress.stage("epoch 0")
        cache = Cache(folder, job.id.key)
        tuning, capture, best = self._train(
            examples, start.features(progress.advance), cache, progress
        )
        progress.stage("analysing")
        model, reader = tuning.model, self._readers.reader
        fitted = FittedModel(
            model, self._pretrained, reader, case.kind, case.label_names, self._apart
        )
        shutil.rmtree(folder / MODELS / job.id.key, ignore_errors=True)
        with new_folder(folder / MODELS / job.id.key) as partial_folder:
            fitted.save(partial_folder)
        pools: dict[str, Extract] = {}
        if case.kind is SIMILARITY:
            pairs = [examples.tokens[row] for row in analysed_rows(case.splits)]
            pools = {
                FINE_TUNED: partial(pool_pairs, model, pairs),
                PRETRAINED: partial(start.pool, pairs),
            }
        return Outcome(
            capture=capture,
            history=tuning.history,
            best=best,
            best_epoch=tuning.best.epoch,
            head=model.outputs if model.has_pooler else model.linear_head(),
            random_features=start.random_features,
            perplexity=start.perplexity,
            pools=pools,
        )

    def _examples(self) -> Examples:
        case, reader = self._job.case, self._readers.reader
        tokenize = partial(self._pretrained.tokenize, max_tokens=reader.cut_at, apart=self._apart)
        given = case.kind, tokenize(case.passages.rows), case.truth, case.splits, case.outputs
        if reader.cues is None or self._settings.read != "passages":
            return Examples(*given)
        ids = case.reports["report_id"]
        texts = pd.Series([text for (text,) in case.whole.rows], ids)[case.splits == "train"]
        drawn = self._settings.epochs or MOST_READINGS  # An epoch draws one.
        count = min(drawn, MOST_READINGS, MOST_PERTURBED // len(texts))
        readings = self._readers.perturbed(texts, count, np.random.default_rng(self._job.id.seed))
        named = (f"{case.task}: {label}".replace("_", " ") for label in case.label_names)
        names = [reader.model_input(name, [(0, len(name))]) for name in named]
        return Examples(*given, list(map(tokenize, readings)), tokenize(names))

    def _train(
        self, examples: Examples, features: np.ndarray, cache: Cache, progress: Watcher
    ) -> tuple[FineTuning, Capture, Snapshot]:
        """Unless `epochs` is set, a run that has not learned is tried again, more gently."""
        settings, state = self._settings, cache.bundle(RESUME)

        def attempt(settings: Training, number: int) -> tuple[FineTuning, Capture, Snapshot]:
            tuning = FineTuning(
                self._pretrained,
                examples,
                settings,
                seed=self._job.id.seed + 2**32 * number,
                device=self._device,
                advance=progress.advance,
                start_features=features[-1],
            )
            capture = Capture(self._job.case, features)
            if state:
                tuning.resume(state)
                capture.resume(state)
                progress.skip(tuning.stages_done * self._stage_work)
                state.clear()
            self._take_stages(tuning, capture, cache, progress, number)
            return tuning, capture, tuning.finish()

        if settings.epochs:
            return attempt(settings, 0)
        if not state.get("attempt"):
            with suppress(DivergedError):
                tuning, capture, best = attempt(settings, 0)
                if tuning.has_learned(best):
                    return tuning, capture, best
                del tuning, capture, best
        self.known["learning_rate"] *= SECOND_TRY_RATE
        return attempt(
            settings.model_copy(update={"learning_rate": self.known["learning_rate"]}), 1
        )

    def _take_stages(
        self, tuning: FineTuning, capture: Capture, cache: Cache, progress: Watcher, attempt: int
    ) -> None:
        pause = GPU_SECONDS_BETWEEN_STATES if self._device == "cuda" else 0
        saved_at, epochs = time.monotonic(), self._schedule.recorded
        captured: Future[None] | None = None
        # A stage's features are reduced while a GPU trains the next.
        with ThreadPoolExecutor(1) as aside:
            for epoch in epochs[tuning.stages_done + 1 :]:
                progress.stage(f"epoch {epoch}/{epochs[-1]}" + ", second try" * attempt)
                snapshot = tuning.train_stage()
                if captured:
                    captured.result()
                captured = aside.submit(capture.add_epoch, epoch, snapshot)
                if time.monotonic() - saved_at >= pause:
                    captured.result()
                    state = tuning.state() | capture.state() | {"attempt": np.array(attempt)}
                    cache.save_bundle(RESUME, state)
                    saved_at = time.monotonic()
        if captured:
            captured.result()
