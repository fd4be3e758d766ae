"""The tasks of the queue's benchmarks, and the wrong labels planted in them, and their studies."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import sufo_core
from benchmarks.studies import write_study
from sufo_core.corpus.reports import read_corpus
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.plan import make_plan
from sufo_core.pipeline.succession import succession
from sufo_core.queue.gather import evidence_chores
from sufo_core.study.reader import Study
from sufo_core.study.writer import claim

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SHARE, FOUND = 0.05, 0.8  # of the labels that are flipped, and of the flips that are to be found
ABSTRACTS, LEAST_REPORTS = 800, 5  # in the sample, and of a label
TABLES = {
    "kidney": "tcga_organs/kidney.csv",
    "colorectal": "tcga_organs/colorectal.csv",
    "glioma": "tcga_organs/glioma.csv",
    "prostate": "tcga_prad/reports.csv",
    "pancancer": "tcga_pancancer/reports.csv",
    "abstracts": "medical_abstracts/medical_abstracts.csv",
}
# The ranking was settled on these alone, with other seeds and with other abstracts.
TUNING = [
    *("kidney.grade", "kidney.t_stage", "colorectal.n_stage", "colorectal.lymphatic_invasion"),
    *("glioma.histology", "glioma.lobe", "prostate.primary_gleason", "prostate.margin_status"),
    "abstracts.label",
]
REPORTED = [
    *("kidney.laterality", "kidney.histology", "colorectal.t_stage", "colorectal.subsite"),
    *("glioma.grade", "prostate.secondary_gleason", "prostate.seminal_vesicle_invasion"),
    "pancancer.cancer_type",
]


@dataclass(frozen=True)
class Task:
    name: str
    table: pd.DataFrame  # report_id, text, label and, for a TCGA task, site
    names: list[str]
    labels: np.ndarray  # (reports,), as the table records them

    @property
    def column(self) -> str:
        return self.name.split(".")[1]


def load_task(data: Path, name: str) -> Task:
    source, column = name.split(".")
    table = pd.read_csv(data / TABLES[source], dtype=str).rename(columns={"id": "report_id"})
    if source == "abstracts":
        table = table.sample(ABSTRACTS, random_state=0)
    if source == "pancancer":
        table = table[table["split"] == "test"]
    table = table.assign(label=table[column]).filter(["report_id", "text", "label", "site"])
    table = table.dropna(subset=["text", "label"])
    table = table[table["text"].str.contains(r"\w")]
    table = table[table["label"].map(table["label"].value_counts()) >= LEAST_REPORTS]
    table = table.sort_values("report_id", ignore_index=True)
    names, labels = np.unique(table["label"].to_numpy(str), return_inverse=True)
    return Task(name, table, names.tolist(), labels)


def flip(task: Task, seed: int) -> np.ndarray:
    """Labels with 5% flipped: on even seeds to any other, and on odd seeds to the next in order.

    For a grade or a stage, the next in order is the likeliest slip and the hardest to find.
    """
    rng, labels, last = np.random.default_rng(seed), task.labels.copy(), len(task.names) - 1
    rows = rng.choice(len(labels), round(SHARE * len(labels)), replace=False)
    if seed % 2:
        labels[rows] = np.where(labels[rows] < last, labels[rows] + 1, last - 1)
    else:
        labels[rows] = (labels[rows] + rng.integers(1, last + 1, len(rows))) % (last + 1)
    return labels


def flip_by_site(task: Task, seed: int) -> np.ndarray:
    """Labels with 5% flipped in clusters: a hospital records one of its labels as the next."""
    labels, last = task.labels.copy(), len(task.names) - 1
    clusters = list(task.table.groupby(["site", "label"]).indices.values())
    left = round(SHARE * len(labels))
    for cluster in np.random.default_rng(seed).permutation(len(clusters)):
        if 4 <= len(rows := clusters[cluster]) <= left:
            labels[rows] = np.where(labels[rows] < last, labels[rows] + 1, last - 1)
            left -= len(rows)
    return labels


def reads(order: np.ndarray, is_flipped: np.ndarray) -> int:
    """To find 80% of the flips, going through the rows in this order."""
    return np.flatnonzero(is_flipped[order])[math.ceil(FOUND * is_flipped.sum()) - 1] + 1


def study_of(task: Task, labels: np.ndarray, folder: Path, *, train: bool = False) -> Study:
    """With default settings and no focus terms. Without `train`, as it is before any run ends."""
    folder.mkdir(parents=True, exist_ok=True)
    table = task.table[["report_id", "text"]].assign(**{task.column: np.array(task.names)[labels]})
    table.to_csv(folder / "reports.csv", index=False)
    tasks, out = {task.column: {"label": task.column}}, folder / "study"
    study_file = write_study(folder / "study.toml", "reports.csv", tasks, MODEL)
    if train:
        return Study(sufo_core.run(study_file, out, progress=False))
    corpus = read_corpus(study_file)
    with claim(out):
        step = succession(corpus, out)
        plan = make_plan(corpus, Models(corpus), step.earlier, [])
        step.take(corpus, plan.manifest, plan.tables)
        for chore in evidence_chores(Study(out), corpus):
            chore()
    study = Study(out)
    study.ended = []
    return study
