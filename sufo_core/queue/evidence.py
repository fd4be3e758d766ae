"""All that speaks against each report of a labelled task, from the runs and the cheap models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.queue import ranking
from sufo_core.reading.focus import Span
from sufo_core.stats.rectangles import distance_from_own
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import joined

COLUMNS = [
    *("task", "report_id", "label", "likeliest_label", "suspicion", "wrong_label"),
    *("copy", "conflict", "silence", "rarity", "findings", "distance"),
]
COPY_SUSPICION = 0.5  # Of two copies with different labels, one is wrong.
# Where a sign begins to count, and where it counts in full.
RAMPS = {"conflict": (0.4, 0.8), "rarity": (0.03, 0.18)}
# As shares of the usual support. A report that holds the task's marked words is seldom silent.
SILENT, SILENT_WITH_MARKS, STATED = 0.25, 0.1, 0.6
LEAST_RECALL = 0.3


@dataclass(frozen=True)
class TaskEvidence:
    table: pd.DataFrame  # by report id, the most suspect first: COLUMNS, suggested_label and cues
    is_near_chance: bool


def evidence(study: Study) -> pd.DataFrame:
    """Every report's suspicion, the most suspect first, and the signs of other problems."""
    found = (task_evidence(study, task) for task in study.settings.tasks)
    return joined((own.table.reset_index() for own in found if own), COLUMNS)


def stored_evidence(study: Study, task: str) -> pd.DataFrame | None:
    """What `queue.gather` wrote: a row for each of the task's reports."""
    key = study.manifest.tasks[task].evidence
    return study.comparison(key) if key else None


def highlights(study: Study, task: str, report_id: str) -> list[Span]:
    """The words that state the report's likeliest label, where any clearly do."""
    found = task_evidence(study, task)
    return found.table["cues"].get(report_id, []) if found else []


@per_study
def task_evidence(study: Study, task: str) -> TaskEvidence | None:
    """None until the cheap models are fitted."""
    stored = stored_evidence(study, task)
    if stored is None:
        return None
    names, recorded = study.label_names(task), stored["report_id"].map(study.labels(task))
    labels, runs = label_indices(recorded, names), study.only(task).runs(learned_only=True)
    found = weigh(stored, labels, names, run_opinions(study, task))
    distance = np.mean(list(map(_distance, runs)), axis=0) if runs else 0.0
    table = found.table.assign(
        task=task, report_id=stored["report_id"], label=recorded, distance=distance
    ).sort_values("suspicion", ascending=False, kind="stable")
    return TaskEvidence(table.set_index("report_id"), found.is_near_chance)


def run_opinions(study: Study, task: str) -> list[ranking.RunOpinion]:
    """Of the runs that learned, and of the columns of answers, by row of the stored evidence."""
    names, found = study.label_names(task), []
    if (stored := stored_evidence(study, task)) is None:
        return []
    labels = label_indices(stored["report_id"].map(study.labels(task)), names)
    for run in study.only(task).runs(learned_only=True):
        found.append(ranking.run_opinion(run.id.model, run.logits(), labels, run.is_train))
    for model, answers in study.answers(task).items():
        given = pd.Index(names).get_indexer(pd.Index(stored["report_id"].map(answers["predicted"])))
        if (given >= 0).any():
            found.append(ranking.answers_opinion(model, given, labels, len(names)))
    return found


def weigh(
    stored: pd.DataFrame, labels: np.ndarray, names: list[str], runs: list[ranking.RunOpinion]
) -> TaskEvidence:
    """What stored evidence says of the labels (reports,). The table keeps its rows and order."""
    # Format 1 stored one model's probabilities, under another name, and no cues.
    flat = np.stack(stored["probabilities" if "probabilities" in stored else "chances"].tolist())
    probabilities = flat.reshape(len(labels), -1, len(names)).swapaxes(0, 1)
    pooled = ranking.pool(probabilities, runs, labels)
    rows, likeliest = np.arange(len(labels)), pooled.from_text.argmax(axis=1)

    is_unmarked = (stored["silence"] == 1).to_numpy()  # It has none of the task's words.
    if "cues" in stored and pooled.cheap.is_strong:
        silence, cues = _silence_and_cues(stored, labels, likeliest, is_unmarked)
        has_evidence = np.array(list(map(bool, cues)))
    else:
        silence, cues = is_unmarked * float(pooled.cheap.is_strong), [[] for _ in rows]
        has_evidence = ~is_unmarked & (not pooled.is_near_chance)

    is_likely = (likeliest != labels) & (pooled.posterior[rows, likeliest] >= ranking.SUGGESTED)
    # Models that seldom recognise a label are no witness against it.
    recall = pd.Series(likeliest == labels).groupby(labels).transform("mean").to_numpy()
    is_accused = is_likely & has_evidence & (recall >= LEAST_RECALL)

    wrong, likeliest_label = 1 - pooled.posterior[rows, labels], np.array(names)[likeliest]
    signs = {sign: np.interp(stored[sign], ramp, (0, 1)) for sign, ramp in RAMPS.items()}
    signs["conflict"] *= pooled.cheap.is_strong
    table = pd.DataFrame(signs).assign(
        copy=stored["copy"].astype(float),
        findings=stored["findings"].astype(float),
        silence=silence,
        likeliest_label=likeliest_label,
        suggested_label=np.where(is_accused, likeliest_label, ""),
        wrong_label=wrong,
        suspicion=1 - (1 - wrong) * (1 - COPY_SUSPICION * stored["copy"]),
        cues=pd.Series(cues, dtype=object),
    )
    return TaskEvidence(table, pooled.is_near_chance)


def _silence_and_cues(
    stored: pd.DataFrame, labels: np.ndarray, likeliest: np.ndarray, is_unmarked: np.ndarray
) -> tuple[np.ndarray, list[list[Span]]]:
    """How silent each report is, from 0 to 1, and the words that state its likeliest label."""
    support = stored["support"].to_numpy(float)
    by_label = pd.Series(support).groupby(labels).median()
    usual, usual_of_likeliest = (by_label.reindex(own).to_numpy() for own in (labels, likeliest))
    # Some labels, such as "not mentioned", are given by saying nothing.
    is_stated = usual >= by_label.mean() / 2
    least = np.where(is_unmarked, SILENT, SILENT_WITH_MARKS) * usual
    silence = is_stated * (1 - support / (least + 1e-9)).clip(0)
    is_clear = (support >= STATED * usual_of_likeliest) & (silence == 0)
    cues = [
        [(start, end) for of, start, end in own.reshape(-1, 3).tolist() if clear and of == label]
        for own, label, clear in zip(stored["cues"], likeliest, is_clear, strict=True)
    ]
    return silence, cues


def _distance(run: Run) -> np.ndarray:
    """As a share of the reports of its own split that lie nearer: held-out ones stray more."""
    placed = run.predictions
    points, labels = placed[["pc1", "pc2"]].to_numpy(float), placed["label"].to_numpy(str)
    distance = distance_from_own(points, labels, run.rectangles)
    share = pd.Series(distance).groupby(run.is_train).rank(pct=True).to_numpy()
    return np.where(distance > 0, share, 0)
