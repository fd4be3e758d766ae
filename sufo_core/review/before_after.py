"""A study after its latest corrections beside itself before them, on the same test reports."""

from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_key
from sufo_core.review.summary import study_finals
from sufo_core.stats.scores import Difference, confusion, macro_f1, paired_difference
from sufo_core.study.format import BEFORE
from sufo_core.study.pooled import Tested, contests
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined

OLD, CORRECTED = "old", "corrected"
COLUMNS = [
    *("task", "model", "test_labels", "test_reports", "reviewed", "relabelled", "before", "after"),
    *(field.name for field in fields(Difference)),
]


def kept_predictions(study: Study) -> pd.DataFrame:
    """What the study keeps of this state when corrections are applied."""
    parts = (
        pd.DataFrame(
            one.names
            | {"seed": seed, "report_id": one.report_ids, "data_hash": study.manifest.data_hash}
            | {"label": np.array(one.label_names)[one.truth]}
            | {"predicted": np.array(one.label_names)[predicted]}
        )
        for contest in contests(study.only())
        for one in contest
        if one.model not in study.answers(one.task)  # A correction does not change them.
        for seed, predicted in zip(one.seeds, one.predictions, strict=True)
    )
    return joined(parts, ["task", "model", "seed", "report_id", "label", "predicted", "data_hash"])


def before_after(study: Study) -> pd.DataFrame:
    """Macro-F1 before and after the corrections, under the old and the corrected test labels."""
    if not (study.folder / BEFORE).exists():
        return pd.DataFrame(columns=COLUMNS)
    earlier = pd.read_parquet(study.folder / BEFORE)
    earlier = earlier[earlier["data_hash"] != study.manifest.data_hash]
    judged = {
        key for key, final in study_finals(study).items() if final.deciding and not final.is_stale
    }
    rows = []
    for contest in contests(study.only()):
        for now in contest:
            own = earlier[(earlier["task"] == now.task) & (earlier["model"] == now.model)]
            if len(own := own[own["report_id"].isin(now.report_ids)]):
                reviewed = sum((now.task, one) in judged for one in own["report_id"].unique())
                compared = _compare(own, now, comparisons=len(contest))
                rows += [row | now.names | {"reviewed": reviewed} for row in compared]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compare(earlier: pd.DataFrame, now: Tested, comparisons: int) -> list[dict[str, object]]:
    # A label may have become too rare to use, or its commonest spelling another.
    spellings = {*now.label_names, *earlier["label"], *earlier["predicted"]}
    keys = sorted(set(map(label_key, spellings)))
    index = {spelling: keys.index(label_key(spelling)) for spelling in spellings}
    earlier = earlier.assign(
        label=earlier["label"].map(index), predicted=earlier["predicted"].map(index)
    )
    wide = earlier.pivot(index=["report_id", "label"], columns="seed", values="predicted")
    shared = pd.Index(now.report_ids).get_indexer(wide.index.get_level_values("report_id"))
    renumbered = np.array([index[name] for name in now.label_names])
    before, after = wide.to_numpy().T, renumbered[now.predictions[:, shared]]
    groups = now.report_groups[shared]
    truths = {
        OLD: wide.index.get_level_values("label").to_numpy(),
        CORRECTED: renumbered[now.truth[shared]],
    }
    return [
        {"test_labels": name, "test_reports": len(truth)}
        | {"relabelled": int((truths[OLD] != truths[CORRECTED]).sum())}
        | {"before": macro_f1(confusion(truth, before, len(keys))).mean()}
        | {"after": macro_f1(confusion(truth, after, len(keys))).mean()}
        | asdict(
            paired_difference(
                truth, after, before, len(keys), groups=groups, comparisons=comparisons
            )
        )
        for name, truth in truths.items()
    ]
