"""Reads a study folder, finished or not."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.analysis.rectangles import Rectangle, kmeans_rectangles, label_rectangles, place
from sufo_core.corpus.passages import Span
from sufo_core.corpus.study_file import Analysis
from sufo_core.study.format import INPUTS, RUNS, VIEWS, RunId, RunRecord, read_manifest


@dataclass(frozen=True)
class Run:
    """One fine-tuning that has ended."""

    id: RunId
    folder: Path
    analysis: Analysis

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.model_validate_json((self.folder / "run.json").read_bytes())

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / f"{name}.parquet")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Rows (report_id, split, label, predicted, pc1, pc2, margin) of the best checkpoint."""
        return self.table("predictions")

    @cached_property
    def rectangles(self) -> list[Rectangle]:
        train = self.predictions[self.predictions["split"] == "train"]
        points, labels = train[["pc1", "pc2"]].to_numpy(float), train["label"].to_numpy(str)
        if self.analysis.rectangles == "kmeans":
            return kmeans_rectangles(points, labels, self.analysis.fence)
        predicted = train["predicted"].to_numpy(str)
        return label_rectangles(points, labels, predicted, self.analysis.fence)

    @cached_property
    def placed(self) -> pd.DataFrame:
        """The predictions, with each report's status: inside, misplaced or outlier."""
        points = self.predictions[["pc1", "pc2"]].to_numpy(float)
        labels = self.predictions["label"].to_numpy(str)
        return self.predictions.assign(status=place(points, labels, self.rectangles))

    def grid(self, view: str) -> tuple[pd.DataFrame, np.ndarray]:
        """A view's reports, and their coordinates (layers, epochs from 0, reports, 2)."""
        reports = self.placed[self.placed["split"].isin(VIEWS[view])]
        return reports, np.load(self.folder / f"grid-{view}.npy", allow_pickle=False)


class Study:
    """The folder as it was when this was made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.settings = self.manifest.settings
        planned = [
            Run(run, folder / RUNS / run.key, self.settings.analysis) for run in self.manifest.runs
        ]
        self.ended = [run for run in planned if run.folder.is_dir()]
        self._inputs: dict[tuple[str, str | None], pd.DataFrame] = {}

    def runs(self, task: str | None = None, *, learned_only: bool = False) -> list[Run]:
        """The runs that have results. A collapsed run has, but its outliers mean nothing."""
        statuses = ("done",) if learned_only else ("done", "collapsed")
        return [
            run
            for run in self.ended
            if task in (None, run.id.task) and run.record.status in statuses
        ]

    def input_table(self, name: str, task: str | None = None) -> pd.DataFrame:
        if (name, task) not in self._inputs:
            if task is None:
                path = self.folder / INPUTS / self.manifest.inputs / f"{name}.parquet"
                self._inputs[name, task] = pd.read_parquet(path)
            else:
                whole = self.input_table(name)
                self._inputs[name, task] = whole[whole["task"] == task]
        return self._inputs[name, task]

    @cached_property
    def reports(self) -> pd.DataFrame:
        """By report id: text, text_hash, and a key that stands for the report in a URL."""
        return self.input_table("reports").set_index("report_id")

    def label_names(self, task: str) -> list[str]:
        return self.manifest.tasks[task].labels

    def labels(self, task: str) -> dict[str, str]:
        """By report id, for the reports that the task uses."""
        return self._labels[task]

    @cached_property
    def _labels(self) -> dict[str, dict[str, str]]:
        labels: dict[str, dict[str, str]] = {task: {} for task in self.manifest.tasks}
        for task, report_id, label in self.input_table("labels").to_numpy():
            labels[task][report_id] = label
        return labels

    @cached_property
    def text_hashes(self) -> dict[str, str]:
        return dict(self.input_table("reports")[["report_id", "text_hash"]].to_numpy())

    @cached_property
    def report_ids(self) -> dict[str, str]:
        """By the key that stands for each report in a URL."""
        return dict(self.input_table("reports")[["key", "report_id"]].to_numpy())

    def passages(self, task: str, report_id: str) -> list[Span]:
        spans = self.input_table("passages", task)
        mine = spans.loc[spans["report_id"] == report_id, ["start", "end"]]
        return [(int(start), int(end)) for start, end in mine.to_numpy()]
