"""A run that is read from features saved as arrays. It needs no torch."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from sufo_core.corpus.outside import output_order
from sufo_core.errors import SufoError, did_you_mean, some
from sufo_core.pipeline.capture import Capture, ExternalTraining
from sufo_core.pipeline.conclude import Outcome
from sufo_core.pipeline.jobs import OutsideJob
from sufo_core.pipeline.progress import Watcher
from sufo_core.stats.probing import fit_probe
from sufo_core.stats.validation import Snapshot

ARRAYS = ("report_ids", "features", "logits", "epochs")


class SavedFeaturesRun:
    def __init__(self, job: OutsideJob, select_by: str) -> None:
        self._job, self._select_by = job, select_by
        self.known: dict[str, Any] = {"device": "cpu"}
        self.work = 1
        self._read()

    def memory(self) -> float:
        return float("inf")

    def cost(self) -> float:
        return 1  # Beside the runs of a transformer, this hardly counts.

    def finish(self, folder: Path, progress: Watcher) -> Outcome:
        case = self._job.case
        epochs, features, logits = self._read()
        training = ExternalTraining(Capture(case, features[0]), self._select_by)
        for index in range(1, len(epochs)):
            last = features[index, -1]
            if logits is None:
                _, probe = fit_probe(last, case.labels, case.splits, len(case.label_names))
                own = probe(last).astype(np.float32)
            else:
                own = logits[index]
            training.add_snapshot(index, epochs[index], Snapshot(features[index], own))
        return Outcome.from_external(training, None, None)

    def _read(self) -> tuple[list[float], np.ndarray, np.ndarray | None]:
        """Epochs, features and logits, with the task's reports and labels in the task's order."""
        arrays, case = self._arrays(), self._job.case
        features, ids = arrays["features"], arrays["report_ids"]
        if features.ndim != 4 or len(features) < 2 or features.shape[3] < 2 or not features.size:
            raise self._problem(
                f"features has the shape {features.shape}, and needs (epochs, layers, reports, "
                "width), with the pretrained model first and at least one epoch after it"
            )
        named = pd.Index([str(one).strip() for one in ids.astype(str).flat])
        if ids.shape != features.shape[2:3] or not named.is_unique:
            raise self._problem(f"report_ids needs {features.shape[2]} different ids, one a report")
        rows = named.get_indexer(pd.Index(case.reports["report_id"]))
        if (rows < 0).any():
            raise self._problem(f"report_ids lacks {some(case.reports['report_id'][rows < 0], 3)}")
        epochs = arrays.get("epochs", np.arange(len(features)))
        if (
            epochs.shape != (len(features),)
            or epochs[0] != 0
            or not (epochs[1:] > epochs[:-1]).all()
        ):
            raise self._problem(f"epochs needs {len(features)} rising numbers, from 0")
        logits = arrays.get("logits")
        if logits is not None:
            given = self._job.trained.labels
            width = len(given) or max((len(case.label_names), *logits.shape[2:]))
            if logits.shape != (shape := (len(features), len(ids), width)):
                raise self._problem(f"logits has the shape {logits.shape}, and needs {shape}")
            outputs = given or [f"LABEL_{index}" for index in range(width)]
            order = output_order(self._job.id.model, outputs, case.label_names)
            logits = logits[:, rows][..., order].astype(np.float32)
        return epochs.tolist(), features[:, :, rows].astype(np.float32, copy=False), logits

    def _arrays(self) -> dict[str, np.ndarray]:
        try:
            with np.load(self._job.path, allow_pickle=False) as stored:
                arrays = dict(stored)
        except (ValueError, TypeError, EOFError, BadZipFile):
            raise self._problem(
                "it is not a file of plain arrays. Write it with numpy.savez, giving the ids as a "
                "list of strings"
            ) from None
        for name, array in arrays.items():
            if name not in ARRAYS:
                hint = did_you_mean(name, ARRAYS) or f" The arrays are: {', '.join(ARRAYS)}."
                raise SufoError(f"{self._job.path}: unknown array {name!r}.{hint}")
            if name != "report_ids" and not (
                array.dtype.kind in "fiu" and np.isfinite(array).all()
            ):
                raise self._problem(f"{name} holds something other than finite numbers")
        for name in {"report_ids", "features"} - arrays.keys():
            raise self._problem(f"it has no array named {name}")
        return arrays

    def _problem(self, cause: str) -> SufoError:
        return SufoError(f"{self._job.path}: {cause}.")
