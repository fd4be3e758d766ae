"""Records a training in someone's own Trainer as a run of a study."""

import copy
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

from sufo_core.config.models import BASELINES, ENSEMBLE, Model
from sufo_core.corpus.outside import require_given_splits
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import split_task
from sufo_core.errors import SufoError, did_you_mean
from sufo_core.hashing import digest
from sufo_core.pipeline.capture import Capture, ExternalTraining
from sufo_core.pipeline.cases import task_cases
from sufo_core.pipeline.conclude import Outcome, conclude
from sufo_core.pipeline.jobs import Job, run_id
from sufo_core.pipeline.plan import reports_key
from sufo_core.pipeline.run import add_recording, require_plannable
from sufo_core.stats.sparsity import Head
from sufo_core.stats.validation import DivergedError
from sufo_core.study.format import MAIN
from sufo_core.study.manifest import Recording
from sufo_core.study.writer import claim, prepare
from sufo_core.training.outside import OutsideClassifier, label_order
from sufo_core.training.pretrained import Encoder


class StudyRecorder:
    """Checks all that it can when it is made, so that a mistake costs no training."""

    def __init__(
        self,
        corpus: Corpus,
        folder: Path,
        *,
        task: str,
        model: str,
        group: str,
        labels: list[str],
        max_tokens: int | None,
    ) -> None:
        if task not in corpus.tasks:
            raise SufoError(f"No task named {task!r}.{did_you_mean(task, corpus.tasks)}")
        if model in (*corpus.settings.models, *BASELINES, ENSEMBLE, ""):
            raise SufoError(f"The name {model!r} is taken in this study. Give the model another.")
        require_given_splits(corpus, task, model)
        self._case = next(task_cases(corpus, task, split_task(corpus, task)))
        if self._case.variant != MAIN:
            raise SufoError(f"Task {task} has only subsets. Set its imbalance.whole to true.")
        prepare(folder)
        require_plannable(corpus, folder)
        self._corpus, self._folder, self._name, self._group = corpus, folder, model, group
        self._labels, self._max_tokens = labels, max_tokens

    def begin(self, model: Any, tokenizer: Any, seed: int) -> None:
        self._started, self._model, self._seed = time.perf_counter(), model, seed
        # Tokenising sets the tokenizer's truncation, which the Trainer would then save.
        self._encoder = Encoder(self._name, model.config, copy.deepcopy(tokenizer))
        order = label_order(self._encoder, self._labels, self._case.label_names)
        self._classifier = OutsideClassifier(model, self._encoder.tokenizer, order)
        self._tokens = self._encoder.tokenize_as_typed(self._case.whole.rows, self._max_tokens)
        capture = Capture(self._case, self._classifier.snapshot(self._tokens).features)
        self._training = ExternalTraining(capture, self._corpus.settings.training.select_by)
        self._head: Head | None = None
        self._diverged = False

    def add_epoch(self, step: int, epoch: float) -> None:
        snapshot = self._classifier.snapshot(self._tokens)
        try:
            if self._training.add_snapshot(step, epoch, snapshot):
                self._head = self._classifier.head(snapshot)
        except DivergedError:
            self._diverged = True  # Whether to stop is the Trainer's business.

    def end(self) -> None:
        case, device = self._case, self._model.device.type
        key, start = digest(uuid4().hex), digest(uuid4().hex)
        run = run_id(case, self._name, self._seed, origin="callback", key=key, pretrained_key=start)
        model = Model(source=self._model.name_or_path or "unnamed", group=self._group)
        known = {"device": device, "seconds": round(time.perf_counter() - self._started, 1)}

        def finish() -> Outcome:
            if self._diverged or not self._training.history:
                raise DivergedError
            return Outcome.from_external(
                self._training,
                self._head,
                lambda: self._encoder.random_features(device).extract(self._tokens),
            )

        # A training cannot be had again, so this waits for a `sufo run` to end.
        with claim(self._folder, wait=True):
            conclude(self._folder, Job(run, case), finish, known)
            recording = Recording(run=run, model=model, reports_key=reports_key(case))
            add_recording(self._corpus, self._folder, recording)
