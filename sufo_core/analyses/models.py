"""Models on one task: where they differ, what they confuse, and how they learned."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.comparison import NAMES, differences, summary
from sufo_core.analyses.items import BAND, Chart, Row, model_looks, usual_labels
from sufo_core.analyses.runs import history
from sufo_core.config.models import MAJORITY
from sufo_core.corpus.splits import SPLITS
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, bars, cells, differences_figure
from sufo_core.plotting.style import OTHER_LABELS
from sufo_core.stats import summaries
from sufo_core.stats.scores import BETTER
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.format import MAIN
from sufo_core.study.memory import per_study
from sufo_core.study.pooled import Tested, contests
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import joined, stack_runs
from sufo_core.tasks import CLASSIFICATION

LEARNING = {
    "validation_macro_f1": "Validation macro-F1",
    "validation_loss": "Validation loss",
    "train_loss": "Training loss",
}
SHARE = {"title": "Accuracy", "range": [0, 1.05]}
NO_SCORES = "Scores appear once a model has finished every fold of this task."


def label_scores(study: Study) -> pd.DataFrame:
    """Accuracy of each run on each split and label."""

    def by_split(run: Run) -> pd.DataFrame:
        names = study.label_names(run.id.task)
        counts = {split: CLASSIFICATION.confusion(run.in_split(split), names) for split in SPLITS}
        return pd.concat(
            summaries.label_accuracy(own[None], names).assign(split=split)
            for split, own in counts.items()
        )

    columns = ["split", "label", "reports", "accuracy"]
    return stack_runs(study.of_kind(CLASSIFICATION).runs(), columns, by_split)


def answers(study: Study) -> pd.DataFrame:
    """What each column of answers says of each report, and why any answer cannot be used."""
    parts = (
        own.reset_index().assign(
            task=task, model=model, label=[study.labels(task)[one] for one in own.index]
        )
        for task in study.settings.tasks
        for model, own in study.answers(task).items()
    )
    return joined(parts, ["task", "model", "report_id", "label", "predicted", "problem"])


def label_summary(study: Study) -> pd.DataFrame:
    """Test accuracy on each label, over folds and seeds."""
    return _each(study, summaries.LABEL_COLUMNS, summaries.label_accuracy)


def confusion(study: Study) -> pd.DataFrame:
    """Test reports by recorded and predicted label, as a mean over seeds."""
    return _each(study, summaries.CONFUSION_COLUMNS, summaries.confusion_table)


def imbalance(study: Study, only_task: str | None = None) -> pd.DataFrame:
    """Test accuracy on each imbalanced subset: on each label and, under a blank one, overall."""
    parts = []
    for task, variant in study.parts(answers=True):
        if variant != MAIN and only_task in (None, task):
            subset = study.only(task, variant)
            overall = summary(subset).rename(columns={"test_reports": "reports"})
            parts += [overall.assign(label=""), label_summary(subset)]
    return joined(parts, NAMES + summaries.LABEL_COLUMNS)


def imbalanced_tasks(study: Study) -> list[str]:
    """Those with a tested subset."""
    firsts = (contest[0] for contest in contests(study))
    return list(dict.fromkeys(one.task for one in firsts if one.variant != MAIN))


def disagreements(study: Study) -> pd.DataFrame:
    """The test reports on which two models differ, each by the label that most seeds give."""
    columns = ["other", "report_id", "label", "predicted", "other_predicted"]
    pairs = (pair for contest in contests(study) for pair in combinations(contest, 2))
    return joined((disagreement(*pair) for pair in pairs), NAMES + columns)


def disagreement(one: Tested, other: Tested) -> pd.DataFrame:
    reports = pd.DataFrame(
        one.names
        | {"other": other.model, "report_id": one.report_ids}
        | {"label": np.array(one.label_names)[one.truth]}
        | {"predicted": one.usual, "other_predicted": other.usual}
    )
    return reports[reports["predicted"] != reports["other_predicted"]]


def _each(
    study: Study, columns: list[str], table_of: Callable[[np.ndarray, list[str]], pd.DataFrame]
) -> pd.DataFrame:
    tested = (one for contest in contests(study) for one in contest)
    parts = (table_of(one.counts, one.label_names).assign(**one.names) for one in tested)
    return joined(parts, NAMES + columns)


@per_study
def differences_chart(part: Study) -> Chart:
    table = differences(part)
    # Its distance from everything else would squeeze the differences that matter.
    shown = table[(table["other"] != MAJORITY) | (table["outcome"] != BETTER)]
    return Chart(
        "Differences",
        "Each line is a paired 95% interval, widened for the number of pairs. One that crosses "
        "zero, or rests on only a few reports, is within noise.",
        differences_figure(shown.sort_values("difference")),
        table,
    )


@per_study
def labels_chart(part: Study, names: tuple[str, ...]) -> Chart:
    table = label_summary(part)
    named = table.assign(label=table["label"] + " (" + table["reports"].astype(str) + ")")
    traces = bars(
        named[table["label"].isin(names)],
        "label",
        "accuracy",
        "model",
        model_looks(part, baselines=True),
    )
    return Chart(
        "Accuracy by label",
        "The share of each label's test reports that a model gets right; whiskers are the "
        "deviation over seeds.",
        panel_figure(
            {"": traces}, x=CATEGORY | {"title": "Label (test reports)"}, y=SHARE, legend_rows=2
        ),
        table,
    )


@per_study
def confusion_chart(part: Study, names: tuple[str, ...]) -> Chart:
    table = confusion(part)
    shown = table[table["model"] != MAJORITY]
    if not set(names) >= set(shown["label"]):
        sides = shown[["label", "predicted"]]
        sides = sides.where(sides.isin([*names, summaries.NO_ANSWER]), OTHER_LABELS)
        order = [*names, OTHER_LABELS, summaries.NO_ANSWER].index
        summed = (
            shown["reports"]
            .groupby([shown["model"], sides["label"], sides["predicted"]], sort=False)
            .sum()
        )
        shown = summed.reset_index().sort_values(
            "predicted", key=lambda own: own.map(order), kind="stable"
        )
        shown["share"] = shown["reports"] / shown.groupby(["model", "label"])["reports"].transform(
            "sum"
        )
    panels = {
        str(model): [cells(rows, "label", "predicted", shade="share", number="reports")]
        for model, rows in shown.groupby("model", sort=False)
    }
    return Chart(
        "Confusion matrices",
        "Test reports, as a mean over seeds: those off the diagonal are mistakes."
        + f" So are some of those among the {OTHER_LABELS}."
        * (OTHER_LABELS in set(shown["label"])),
        panel_figure(
            panels,
            x=CATEGORY | {"title": "Predicted"},
            y=CATEGORY | {"title": "Recorded", "autorange": "reversed", "showgrid": False},
            columns=4 if shown["label"].nunique() <= 5 else 3,
            row_height=max(150, 32 * shown["label"].nunique()),
        ),
        table,
    )


@per_study
def learning_chart(part: Study) -> Chart:
    table = history(part)
    # Folds differ in size, so their validations between epochs fall a little apart.
    turn = table.groupby(["model", "seed", "fold"]).cumcount()
    is_own = table["model"].isin([run.id.model for run in part.runs() if run.id.origin == "sufo"])
    usual = table.groupby(["model", turn])["epoch"].transform("mean")
    lined_up = table.assign(epoch=usual.where(is_own, table["epoch"]))
    panels = {
        title: band_curves(
            over_seeds(lined_up, ["model", "epoch"], y), "epoch", y, "model", model_looks(part)
        )
        for y, title in LEARNING.items()
    }
    return Chart(
        "Learning curves",
        f"A validation loss that rises while the training loss falls means overfitting. {BAND}",
        panel_figure(panels, x={"title": "Epoch"}, y={}, same_y=False),
        table,
    )


@per_study
def imbalance_chart(study: Study, task: str) -> Chart:
    table = imbalance(study, task)
    looks = model_looks(study, baselines=True)
    panels = {
        f"Label {label!s}" if label else "All labels": bars(
            rows, "variant", "accuracy", "model", looks
        )
        for label, rows in table.groupby("label", sort=False)
    }
    settings = study.settings.tasks[task].imbalance
    order = " : ".join(settings.labels if settings else [])
    return Chart(
        f"Imbalance in {task}",
        f"Each subset has the same size and other shares of {order}; look for the model that "
        "loses a label as it grows rare.",
        panel_figure(panels, x=CATEGORY | {"title": "Shares"}, y=SHARE, columns=4),
        table,
    )


def task_charts(part: Study) -> Iterator[Row]:
    """Of one task and variant."""
    if len(tested := summary(part)):
        names = usual_labels(part, tested["task"].iloc[0])
        yield differences_chart(part), labels_chart(part, names)
        yield confusion_chart(part, names)
    else:
        yield NO_SCORES
    if part.runs():
        yield learning_chart(part)


ANALYSIS = Analysis(
    name="models",
    title="Models",
    kinds=[CLASSIFICATION],
    needs_runs=False,
    purpose="See which model to trust.",
    tables=[label_summary, confusion, disagreements, imbalance, label_scores, answers],
    charts=lambda study: (imbalance_chart(study, task) for task in imbalanced_tasks(study)),
    part_charts=task_charts,
    caveats=unknown_patients,
)
