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
    """What `gather_evidence` wrote: a row for each of the task's reports."""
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
    runs, names = study.only(task).runs(learned_only=True), study.label_names(task)
    return [
        ranking.run_opinion(
            run.id.model, run.logits(), label_indices(run.predictions["label"], names), run.is_train
        )
        for run in runs
    ]


def weigh(
    stored: pd.DataFrame, labels: np.ndarray, names: list[str], runs: list[ranking.RunOpinion]
) -> TaskEvidence:
    """What stored evidence says of the labels (reports,). The table keeps its rows and order."""
    # Format 1 stored one model's probabilities, under another name, and no cues.
    flat = np.stack(stored["probabilities" if "probabilities" in stored else "chances"].tolist())
    probabilities = flat.reshape(len(labels), -1, len(names)).swapaxes(0, 1)
    pooled = ranking.pool(probabilities, runs, labels)
    rows, likeliest = np.arange(len(labels)), pooled.from_text.argmax(axis=1)
    wrong = 1 - pooled.posterior[rows, labels]

    cues: list[list[Span]] = [[] for _ in rows]
    silence = (stored["silence"] == 1).to_numpy(float)  # It has none of the task's words.
    has_evidence = silence == 0
    if "cues" in stored and pooled.cheap.is_strong:
        support = stored["support"].to_numpy(float)
        usual = pd.Series(support).groupby(labels).median().reindex(range(len(names))).to_numpy()
        # Some labels, such as "not mentioned", are given by saying nothing.
        is_stated = usual[labels] >= np.nanmean(usual) / 2
        least = np.where(silence, SILENT, SILENT_WITH_MARKS) * usual[labels]
        silence = is_stated * (1 - support / (least + 1e-9)).clip(0)
        for row in np.flatnonzero((support >= STATED * usual[likeliest]) & (silence == 0)):
            own = stored["cues"].iat[row].reshape(-1, 3).tolist()
            cues[row] = [(start, end) for label, start, end in own if label == likeliest[row]]
        has_evidence = np.array(list(map(bool, cues)))

    is_skilled = not pooled.is_near_chance
    is_accused = (likeliest != labels) & (pooled.posterior[rows, likeliest] >= ranking.SUGGESTED)
    # Models that seldom recognise a label are no witness against it.
    is_accused &= pd.Series(likeliest == labels).groupby(labels).transform("mean") >= LEAST_RECALL
    table = (
        stored[["copy", "findings"]]
        .astype(float)
        .assign(
            **{
                sign: np.interp(stored[sign], ramp, (0, 1)) * is_skilled
                for sign, ramp in RAMPS.items()
            },
            silence=silence * is_skilled,
            likeliest_label=np.array(names)[likeliest],
            suggested_label=np.where(
                is_accused & has_evidence & is_skilled, np.array(names)[likeliest], ""
            ),
            wrong_label=wrong,
            suspicion=1 - (1 - wrong) * (1 - COPY_SUSPICION * stored["copy"]),
            cues=pd.Series(cues, dtype=object),
        )
    )
    return TaskEvidence(table, pooled.is_near_chance)


def _distance(run: Run) -> np.ndarray:
    """As a share of the reports of its own split that lie nearer: held-out ones stray more."""
    placed = run.predictions
    points, labels = placed[["pc1", "pc2"]].to_numpy(float), placed["label"].to_numpy(str)
    distance = distance_from_own(points, labels, run.rectangles)
    share = pd.Series(distance).groupby(run.is_train).rank(pct=True).to_numpy()
    return np.where(distance > 0, share, 0)
