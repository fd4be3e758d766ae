"""Charts that compare models on the test reports. A `part` is one task and variant."""

from sufo_core.charts import BAND, Chart, model_looks, part_title
from sufo_core.config.models import MAJORITY
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, bars, cells, differences_figure, scores_figure
from sufo_core.stats.scores import BETTER
from sufo_core.stats.summaries import over_seeds
from sufo_core.study import comparison, tables
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

LEARNING = {
    "validation_macro_f1": "Validation macro-F1",
    "validation_loss": "Validation loss",
    "train_loss": "Training loss",
}
SHARE = {"title": "Accuracy", "range": [0, 1.05]}


@per_study
def scores(study: Study) -> Chart:
    summary = comparison.summary(study)
    rows = summary.assign(row=list(map(part_title, summary["task"], summary["variant"])))
    folds = study.settings.training.folds
    return Chart(
        "Scores",
        "Further right is better; lines are 95% intervals over the test reports"
        + (f" of all {folds} folds." if folds else ", and are wide when those are few."),
        scores_figure(rows, model_looks(study, baselines=True)),
        summary,
    )


@per_study
def differences(part: Study) -> Chart:
    table = comparison.differences(part)
    # Its distance from everything else would squeeze the differences that matter.
    shown = table[(table["other"] != MAJORITY) | (table["outcome"] != BETTER)]
    return Chart(
        "Differences",
        "Each line is a paired 95% interval: one that crosses zero, or rests on under six reports, "
        "is within noise.",
        differences_figure(shown.sort_values("difference")),
        table,
    )


@per_study
def label_accuracy(part: Study) -> Chart:
    table = comparison.label_summary(part)
    named = table.assign(label=table["label"] + " (" + table["reports"].astype(str) + ")")
    traces = bars(named, "label", "accuracy", "model", model_looks(part, baselines=True))
    return Chart(
        "Accuracy by label",
        "The share of each label's test reports that a model gets right; whiskers are the "
        "deviation over seeds.",
        panel_figure({"": traces}, x=CATEGORY | {"title": "Label (test reports)"}, y=SHARE),
        table,
    )


@per_study
def confusion(part: Study) -> Chart:
    table = comparison.confusion(part)
    panels = {
        str(model): [cells(rows, "label", "predicted", shade="share", number="reports")]
        for model, rows in table[table["model"] != MAJORITY].groupby("model", sort=False)
    }
    return Chart(
        "Confusion matrices",
        "Test reports, as a mean over seeds: those off the diagonal are mistakes.",
        panel_figure(
            panels,
            x=CATEGORY | {"title": "Predicted"},
            y=CATEGORY | {"title": "Recorded", "autorange": "reversed", "showgrid": False},
            columns=4 if table["label"].nunique() <= 6 else 2,
            row_height=max(150, 22 * table["label"].nunique()),
        ),
        table,
    )


@per_study
def learning_curves(part: Study) -> Chart:
    history = tables.history(part)
    # Folds differ in size, so their validations between epochs fall a little apart.
    turn = history.groupby(["model", "seed", "fold"]).cumcount()
    is_own = history["model"].isin([run.id.model for run in part.runs() if run.id.origin == "sufo"])
    usual = history.groupby(["model", turn])["epoch"].transform("mean")
    lined_up = history.assign(epoch=usual.where(is_own, history["epoch"]))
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
        history,
    )


@per_study
def imbalance(study: Study, task: str) -> Chart:
    table = comparison.imbalance(study, task)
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
