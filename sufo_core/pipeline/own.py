"""A run that SUFO fine-tunes itself."""

from pathlib import Path
from typing import Any

from sufo_core.corpus.study_file import Training
from sufo_core.pipeline.cache import Cache
from sufo_core.pipeline.capture import Capture
from sufo_core.pipeline.conclude import Outcome
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.progress import Progress
from sufo_core.pipeline.start import Start
from sufo_core.training.device import pick_device
from sufo_core.training.finetune import Examples, FineTuning, expected_work
from sufo_core.training.optimizer import top_learning_rate
from sufo_core.training.pretrained import Pretrained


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
        self.work = expected_work(settings, job.case.splits) + len(job.case.splits)

    def cost(self) -> float:
        return self.work * self._pretrained.cost_of_report(self._job.case.passages.rows)

    def finish(self, folder: Path, progress: Progress) -> Outcome:
        job, case, settings = self._job, self._job.case, self._settings
        tokens = self._pretrained.tokenize(case.passages.rows)
        start = Start(folder, job, self._pretrained, tokens, self._device)
        progress.stage("epoch 0")
        capture = Capture(case, start.features(progress.advance))
        tuning = FineTuning(
            self._pretrained,
            Examples(tokens, case.labels, case.splits, len(case.label_names)),
            settings,
            seed=job.id.seed,
            device=self._device,
            advance=progress.advance,
        )
        for epoch in range(1, settings.epochs + 1):
            progress.stage(f"epoch {epoch}/{settings.epochs}")
            capture.add_epoch(epoch, tuning.train_epoch())
        progress.stage("analysing")
        best = tuning.best_snapshot()
        Cache(folder, job.id.key).save("weights.safetensors", tuning.best_weights())
        return Outcome(
            capture,
            tuning.history,
            best,
            tuning.best.epoch,
            tuning.model.linear_head(),
            start.random_features,
            start.perplexity(),
        )
