"""Reads a study folder, finished or not."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sufo_core.config.categories import Category
from sufo_core.config.models import Model
from sufo_core.config.settings import Analysis
from sufo_core.reading.focus import Focus, Span
from sufo_core.stats.rectangles import Rectangle, find_rectangles, place
from sufo_core.study.format import INPUTS, MAIN, RUNS, VIEWS, comparison_path
from sufo_core.study.links import recover_links
from sufo_core.study.manifest import read_manifest
from sufo_core.study.memory import per_study
from sufo_core.study.run import RunId, RunRecord
from sufo_core.tasks import CLASSIFICATION, TaskKind, kind_of


@dataclass(frozen=True)
class Run:
    """One fine-tuning that has ended."""

    id: RunId
    kind: TaskKind
    folder: Path
    analysis: Analysis
    # Its tables, stored or worked out since; and by analysis, why any could not be.
    loaded: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False, repr=False)
    notes: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.model_validate_json((self.folder / "run.json").read_bytes())

    @property
    def has_learned(self) -> bool:
        return self.record.status == "done"

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def has(self, table: str) -> bool:
        return table in self.loaded or self.path(table).exists()

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.loaded:
            self.loaded[name] = pd.read_parquet(self.path(name))
        return self.loaded[name]

    def in_split(self, split: str) -> pd.DataFrame:
        return self.predictions[self.predictions["split"] == split]

    @property
    def predictions(self) -> pd.DataFrame:
        """Rows (report_id, split, label, predicted, pc1, pc2, margin) of the best checkpoint."""
        return self.table("predictions")

    @cached_property
    def is_train(self) -> np.ndarray:
        return (self.predictions["split"] == "train").to_numpy()

    def logits(self) -> np.ndarray:
        """(epochs from 0, reports, labels)"""
        return np.asarray(np.load(self.folder / "logits.npy", allow_pickle=False))

    def best_logits(self) -> np.ndarray:
        """Of the checkpoint that was kept: (reports, labels). Format 1 did not store these."""
        return np.asarray(np.load(self.folder / "best_logits.npy", allow_pickle=False))

    @cached_property
    def rectangles(self) -> list[Rectangle]:
        train = self.predictions[self.is_train]
        points, labels = train[["pc1", "pc2"]].to_numpy(float), train["label"].to_numpy(str)
        predicted, method = train["predicted"].to_numpy(str), self.analysis.rectangles
        return find_rectangles(points, labels, predicted, method, self.analysis.fence)

    @cached_property
    def placed(self) -> pd.DataFrame:
        """The predictions, with each report's status: inside, misplaced or outlier."""
        if self.kind is not CLASSIFICATION:
            return self.predictions
        points = self.predictions[["pc1", "pc2"]].to_numpy(float)
        labels = self.predictions["label"].to_numpy(str)
        return self.predictions.assign(status=place(points, labels, self.rectangles))

    def in_view(self, view: str) -> pd.DataFrame:
        return self.placed[self.placed["split"].isin(VIEWS[view])]

    def coordinates(self, view: str) -> np.ndarray:
        """The grid of a view: (layers, epochs from 0, its reports, 2)."""
        with np.load(self.folder / f"grid-{view}.npz", allow_pickle=False) as stored:
            return np.asarray(stored["points"] * stored["scale"])

    def grid(self, view: str) -> tuple[pd.DataFrame, np.ndarray]:
        return self.in_view(view), self.coordinates(view)


class Study:
    """The folder as it was when this was made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.settings = self.manifest.settings
        planned = [
            Run(run, self.kind(run.task), folder / RUNS / run.key, self.settings.analysis)
            for run in self.manifest.runs
        ]
        self.ended = [run for run in planned if run.folder.is_dir()]
        self.baselines = self.manifest.baselines
        self._inputs: dict[tuple[str, str | None], pd.DataFrame] = {}
        self._comparisons: dict[str, pd.DataFrame] = {}
        self.known: dict[object, Callable[..., Any]] = {}  # for `per_study`
        with_runs = {(run.task, run.variant) for run in self.manifest.runs}
        self._scope = frozenset(with_runs | {(one.task, one.variant) for one in self.baselines})
        self._parts: dict[frozenset[tuple[str, str]], Study] = {}

    def only(self, task: str | None = None, variant: str = MAIN) -> "Study":
        """The same study, with the results of one variant alone and, if given, of one task."""
        return self._part({(name, variant) for name in self.settings.tasks if task in (None, name)})

    def of_kind(self, *kinds: TaskKind) -> "Study":
        """The same study, with the results of these kinds of task alone."""
        return self._part({part for part in self._scope if self.kind(part[0]) in kinds})

    def kind(self, task: str) -> TaskKind:
        return kind_of(self.settings.tasks[task])

    @property
    def kinds(self) -> set[TaskKind]:
        return set(map(self.kind, self.settings.tasks))

    def categories(self, task: str | None = None) -> dict[str, Category]:
        """The answers that a reviewer can give on a task or, by default, on any."""
        tasks = [task] if task else self.settings.tasks
        own = self.settings.review.own_categories()
        offered = ({**self.kind(one).categories, **own} for one in tasks)
        return {code: category for one in offered for code, category in one.items()}

    def _part(self, parts: set[tuple[str, str]]) -> "Study":
        wanted = self._scope & parts
        if wanted == self._scope:
            return self
        # Each part is made once, so that what is worked out from it is too.
        if wanted not in self._parts:
            part = copy(self)
            part._scope, part.known = wanted, {}
            part.ended = [run for run in self.ended if (run.id.task, run.id.variant) in wanted]
            part.baselines = [one for one in self.baselines if (one.task, one.variant) in wanted]
            self._parts[wanted] = part
        return self._parts[wanted]

    def headline(self) -> "Study":
        """The whole tasks; the imbalance subsets only where there is nothing else."""
        return self.only() if self.only().parts(answers=True) else self

    def exploring(self, analysis: Analysis) -> "Study":
        """The same study under other rectangles. Nothing is stored, so no queue changes."""
        if analysis == self.settings.analysis:
            return self
        other = copy(self)
        other._parts, other.known = {}, {}
        other.settings = self.settings.model_copy(update={"analysis": analysis})
        other.ended = [replace(run, analysis=analysis) for run in self.ended]
        return other

    @cached_property
    def models(self) -> dict[str, Model]:
        """With those that a callback recorded; the models of one group stand together."""
        recorded = {
            recording.run.model: recording.model
            for recording in self.manifest.recordings
            if recording.run in self.manifest.runs
        }
        models = self.settings.models | recorded
        groups = [model.group for model in models.values()]
        return dict(sorted(models.items(), key=lambda named: groups.index(named[1].group)))

    @property
    def planned(self) -> list[RunId]:
        return [run for run in self.manifest.runs if (run.task, run.variant) in self._scope]

    def parts(self, *, answers: bool = False) -> list[tuple[str, str]]:
        """Each task and variant that has a run with results or, if asked, a column of answers."""
        found = [(run.id.task, run.id.variant) for run in self.runs()]
        if answers:
            answered = {task for model in self.models.values() for task in model.predictions}
            planned = [(one.task, one.variant) for one in self.baselines]
            found = [part for part in planned if part in found or part[0] in answered] + found
        return list(dict.fromkeys(found))

    def answers(self, task: str) -> dict[str, pd.DataFrame]:
        """By model, its column of answers: predicted, problem and probabilities, by report id."""
        if not any(task in model.predictions for model in self.models.values()):
            return {}
        by_model = self.input_table("answers", task).set_index("report_id").groupby("model")
        return {str(model): own.drop(columns=["task", "model"]) for model, own in by_model}

    def comparison(self, key: str) -> pd.DataFrame | None:
        """A result that belongs to no one run, once it is worked out."""
        if key not in self._comparisons and (path := comparison_path(self.folder, key)).exists():
            self._comparisons[key] = pd.read_parquet(path)
        return self._comparisons.get(key)

    def focus(self, task: str) -> Focus:
        return self.manifest.tasks[task].focus(self.settings.tasks[task])

    def runs(self, task: str | None = None, *, learned_only: bool = False) -> list[Run]:
        """The runs that have results.

        A collapsed run counts in every score, but it points to no report: whatever looks for
        outliers or errors takes the runs that learned only.
        """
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
        """By report id: text, second and text_hash as in `Corpus`, and the key for its URL."""
        return self.input_table("reports").set_index("report_id")

    @property
    def groups(self) -> pd.Series:
        """By report id, a name that a patient's reports and their copies share."""
        return self._links()["group"]

    @property
    def copies(self) -> pd.Series:
        """By report id, a name that texts which are nearly the same share."""
        return self._links()["copy_of"]

    @property
    def knows_groups(self) -> bool:
        """False for a study of format 1 that had a group column and did not keep it."""
        data = self.settings.data
        return not data.group or data.group in data.keep or "group" in self.input_table("reports")

    def _links(self) -> pd.DataFrame:
        if ("links", None) not in self._inputs:
            reports = self.input_table("reports")
            links = reports.set_index("report_id")
            if "group" not in reports:
                patients = self.kept().get(self.settings.data.group, pd.Series())
                links = recover_links(reports, self.input_table("labels"), patients)
            self._inputs["links", None] = links[["copy_of", "group"]]
        return self._inputs["links", None]

    def kept(self) -> pd.DataFrame:
        """By report id, the columns of the user's table that the study file keeps."""
        names = list(dict.fromkeys(self.settings.data.keep))
        if not names:
            return pd.DataFrame()
        return self.input_table("kept").set_index("report_id").set_axis(names, axis=1)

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
        return self._passages(task).get(report_id, [])

    @per_study
    def _passages(self, task: str) -> dict[str, list[Span]]:
        return _spans_by_report(self.input_table("passages", task))


def _spans_by_report(rows: pd.DataFrame) -> dict[str, list[Span]]:
    spans: dict[str, list[Span]] = {}
    columns = (rows[name].tolist() for name in ("report_id", "start", "end"))
    for report_id, start, end in zip(*columns, strict=True):
        spans.setdefault(report_id, []).append((start, end))
    return spans
