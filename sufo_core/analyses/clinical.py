"""Clinical scores: each label against the rest, the probabilities, and subgroups of the reports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.comparison import NAMES
from sufo_core.analyses.items import Row, Sheet, formatted, prefixed, with_interval
from sufo_core.config.models import MAJORITY
from sufo_core.stats import clinical
from sufo_core.stats.scores import WORSE
from sufo_core.stats.subgroups import COLUMNS, FEWEST_GROUPS, subgroup_scores
from sufo_core.study.memory import per_study
from sufo_core.study.pooled import Tested, contests, pooled_probabilities
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined
from sufo_core.tasks import CLASSIFICATION

TITLES = dict(
    zip(clinical.METRICS, ("Sensitivity", "Specificity", "PPV", "NPV", "F1", "AUROC"), strict=True)
)
# The study's own groups are hospitals or the like, and no patients, if they are this large.
LARGE_GROUP = 20


def label_metrics(study: Study) -> pd.DataFrame:
    """Each label's sensitivity, specificity, predictive values, F1 and AUROC, with intervals."""
    parts = (_label_metrics(*one) for one in _tested(study))
    return joined(parts, NAMES + clinical.COLUMNS)


def probability_scores(study: Study) -> pd.DataFrame:
    """Mean AUROC over the labels, Brier score and calibration error, where there are any."""
    rows = []
    for part, one in _tested(study):
        if (given := pooled_probabilities(part).get(one.model)) is not None:
            auroc = _label_metrics(part, one).query("metric == 'auroc'")["value"].mean()
            scores = (
                own(one.truth, given) for own in (clinical.brier_score, clinical.calibration_error)
            )
            rows.append((*one.names.values(), auroc, *scores))
    return pd.DataFrame(rows, columns=NAMES + clinical.PROBABILITY_COLUMNS)


def subgroups(study: Study) -> pd.DataFrame:
    """Test scores by each value of each `keep` column, and which are worse beyond noise."""
    return joined((_subgroups(*one) for one in _tested(study)), [*NAMES, "column", *COLUMNS])


def _tested(study: Study) -> Iterator[tuple[Study, Tested]]:
    for contest in contests(study):
        for one in contest:
            if one.model != MAJORITY:
                yield study.only(one.task, one.variant), one


@per_study
def _label_metrics(part: Study, one: Tested) -> pd.DataFrame:
    given = pooled_probabilities(part).get(one.model)
    found = clinical.label_metrics(
        one.truth, one.predictions, one.label_names, one.report_groups, given
    )
    return found.assign(**one.names)


@per_study
def _subgroups(part: Study, one: Tested) -> pd.DataFrame:
    kept, parts = part.kept(), []
    for column in kept.columns:
        values, groups = kept[column].str.strip().replace("", "(blank)"), one.report_groups
        if column == part.settings.data.group:
            if values.nunique() * LARGE_GROUP > len(values):
                continue
            groups = part.copies[one.report_ids].to_numpy()
        own = np.asarray(values[one.report_ids], dtype=object)
        found = subgroup_scores(one.truth, one.predictions, groups, own, columns=kept.shape[1])
        parts.append(found.assign(**one.names, column=column))
    return joined(parts, [*NAMES, "column", *COLUMNS])


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def tested_models(part: Study) -> dict[str, Tested]:
    return {one.model: one for _, one in _tested(part)}


def model_sheets(part: Study, one: Tested) -> Iterator[Sheet | str]:
    table = _label_metrics(part, one)
    yield Sheet(
        "Each label against the rest",
        "On test reports, with 95% intervals. PPV and NPV are the positive and negative predictive "
        "values, which hold only where labels are as common as here.",
        ["Label", "Reports", *(TITLES[metric] for metric in table["metric"].unique())],
        [
            [str(label), str(own["reports"].iloc[0])]
            + [
                _unbroken(with_interval(*row))
                for row in own[["value", "ci_low", "ci_high"]].to_numpy()
            ]
            for label, own in table.groupby("label", sort=False)
        ],
        table,
    )
    for column, own in _subgroups(part, one).groupby("column", sort=False):
        worse = ", ".join(own.loc[own["outcome"] == WORSE, "subgroup"])
        finding = f"Worse beyond noise: {worse}." if worse else "None is worse beyond noise."
        yield Sheet(
            f"Scores by {column}",
            f"{finding} Subgroups with fewer than {FEWEST_GROUPS} independent test reports are "
            "pooled. A subgroup may also differ because it has other labels.",
            [str(column), "Reports", "Accuracy", "Accuracy elsewhere", "Macro-F1"],
            formatted(
                own,
                *("{subgroup}", "{reports}", "{accuracy:.2f} ({ci_low:.2f} to {ci_high:.2f})"),
                *("{others_accuracy:.2f}", "{macro_f1:.2f}"),
            ),
            own,
        )


@per_study
def probability_sheet(part: Study) -> Sheet | str:
    table = probability_scores(part)
    if table.empty:
        return "No model gives a probability for every test report, so there is no AUROC."
    return Sheet(
        "Probabilities",
        "AUROC is the mean over labels, and higher is better. The Brier score and the calibration "
        "error are better when lower; the last is the usual gap between confidence and accuracy.",
        ["Model", "AUROC", "Brier score", "Calibration error"],
        formatted(table, "{model}", "{auroc:.3f}", "{brier:.3f}", "{calibration_error:.3f}"),
        table,
    )


def _charts(part: Study) -> Iterator[Row]:
    for model, one in tested_models(part).items():
        yield from (prefixed(model, sheet) for sheet in model_sheets(part, one))
    yield probability_sheet(part)


ANALYSIS = Analysis(
    name="clinical",
    title="Clinical scores",
    kinds=[CLASSIFICATION],
    purpose="See sensitivity and specificity, by label and by subgroup.",
    needs_runs=False,
    tables=[label_metrics, probability_scores, subgroups],
    part_charts=_charts,
    caveats=unknown_patients,
)
