"""A run that is read from the checkpoints of a training elsewhere."""

from pathlib import Path
from typing import Any

from sufo_core.corpus.outside import find_checkpoints
from sufo_core.errors import SufoError
from sufo_core.pipeline.capture import Capture, ExternalTraining
from sufo_core.pipeline.conclude import Outcome
from sufo_core.pipeline.jobs import OutsideJob
from sufo_core.pipeline.progress import Watcher
from sufo_core.pipeline.start import Start
from sufo_core.training.device import pick_device
from sufo_core.training.outside import OutsideClassifier, label_order, load_classifier
from sufo_core.training.pretrained import Pretrained

SHAPE = ("model_type", "num_hidden_layers", "hidden_size")


class CheckpointsRun:
    def __init__(
        self, job: OutsideJob, pretrained: Pretrained, select_by: str, device: str
    ) -> None:
        self._job, self._pretrained, self._select_by = job, pretrained, select_by
        self._checkpoints = find_checkpoints(job.path)
        self._device = pick_device(device)
        self.known: dict[str, Any] = {"device": self._device, "model_revision": pretrained.revision}
        self.work = (len(self._checkpoints) + 1) * len(job.case.splits)
        self._check()

    def memory(self) -> float:
        return float("inf")

    def cost(self) -> float:
        texts, max_tokens = self._job.case.whole.rows, self._job.trained.max_tokens
        return self.work * self._pretrained.cost_of_report(texts, max_tokens)

    def _check(self) -> None:
        self._pretrained.try_out()
        last = self._open(self._checkpoints[-1].folder)
        if any(getattr(last.config, key) != getattr(self._pretrained.config, key) for key in SHAPE):
            raise SufoError(
                f"Model {last.name}: {last.source} has another shape than its source, "
                f"{self._pretrained.source}. Name the model that it was fine-tuned from."
            )
        self._classifier(last, "cpu")

    def finish(self, folder: Path, progress: Watcher) -> Outcome:
        case, max_tokens = self._job.case, self._job.trained.max_tokens
        tokens = self._pretrained.tokenize_as_typed(case.whole.rows, max_tokens)
        start = Start(folder, self._job, self._pretrained, tokens, self._device)
        capture = Capture(case, start.features(progress.advance))
        training = ExternalTraining(capture, self._select_by)
        head = None
        for checkpoint in self._checkpoints:
            progress.stage(checkpoint.folder.name)
            saved = self._open(checkpoint.folder)
            classifier = self._classifier(saved, self._device)
            # Its own tokenizer may know words that the source's does not.
            tokens = saved.tokenize_as_typed(case.whole.rows, max_tokens)
            snapshot = classifier.snapshot(tokens, progress.advance)
            if training.add_snapshot(checkpoint.step, checkpoint.epoch, snapshot):
                head = classifier.head(snapshot)
        progress.stage("analysing")
        return Outcome.from_external(training, head, start.random_features, start.perplexity)

    def _open(self, folder: Path) -> Pretrained:
        source = self._pretrained
        return Pretrained(
            source.name, folder, tokenizer=source.tokenizer, trust_code=source.trusts_code
        )

    def _classifier(self, saved: Pretrained, device: str) -> OutsideClassifier:
        model = load_classifier(saved, device)
        order = label_order(saved, self._job.trained.labels, self._job.case.label_names)
        return OutsideClassifier(model, saved.tokenizer, order)
