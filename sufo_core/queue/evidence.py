"""All that speaks against each report of a labelled task, from every run and the linear models."""

from collections import defaultdict

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.queue import ranking
from sufo_core.stats.rectangles import distance_from_own
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import joined

COLUMNS = [
    *("task", "report_id", "label", "likeliest_label", "suspicion"),
    *(ranking.WRONG, *ranking.CEILINGS),
]
# Where a sign begins to count, and where it counts in full.
RAMPS = {"conflict": (0.25, 0.65), "silence": (0.6, 1.0), "rarity": (0.03, 0.18)}


def evidence(study: Study) -> pd.DataFrame:
    """Every report's suspicion, the most suspect first, and the part that each sign plays."""
    tables = (task_evidence(study, task).reset_index() for task in study.settings.tasks)
    return joined(tables, COLUMNS)


@per_study
def task_evidence(study: Study, task: str) -> pd.DataFrame:
    """By report id. Empty until the linear models are fitted."""
    cheap = study.cheap_evidence(task)
    if cheap is None:
        return pd.DataFrame(columns=COLUMNS).set_index("report_id")
    names, recorded = study.label_names(task), cheap["report_id"].map(study.labels(task))
    labels = label_indices(recorded, names)
    opinions = [ranking.linear_opinion(np.stack(cheap["chances"].tolist()), labels)]
    signs = cheap.assign(
        distance=0.0, **{sign: np.interp(cheap[sign], ramp, (0, 1)) for sign, ramp in RAMPS.items()}
    )
    if runs := study.only(task).runs(learned_only=True):
        by_run = [ranking.run_opinion(run.logits(), labels, run.is_train) for run in runs]
        by_model = defaultdict(list)
        for run, opinion in zip(runs, by_run, strict=True):
            by_model[run.id.model].append(opinion)
        # More seeds make a model's opinion steadier, not louder.
        opinions.append(ranking.pooled(list(map(ranking.pooled, by_model.values()))))
        trust = ranking.trust([opinion.skill for opinion in (*by_run, *opinions)])[: len(runs)]
        signs["distance"] = np.average(list(map(_distance, runs)), 0, trust) * trust.max()
    ranked = ranking.rank(ranking.pooled(opinions), labels, signs).assign(
        task=task,
        report_id=cheap["report_id"],
        label=recorded,
        likeliest_label=lambda table: np.array(names)[table["likeliest"]],
        is_one_statement=cheap["is_one_statement"] > 0,
    )
    return ranked.sort_values("suspicion", ascending=False, kind="stable").set_index("report_id")


def _distance(run: Run) -> np.ndarray:
    """As a share of the reports of its own split that lie nearer: held-out ones stray more."""
    placed = run.predictions
    points, labels = placed[["pc1", "pc2"]].to_numpy(float), placed["label"].to_numpy(str)
    distance = distance_from_own(points, labels, run.rectangles)
    share = pd.Series(distance).groupby(run.is_train).rank(pct=True).to_numpy()
    return np.where(distance > 0, share, 0)
