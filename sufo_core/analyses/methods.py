"""The study's methods in words, and its flow of reports, as TRIPOD+AI asks a paper to give them."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import Paragraph, Row, Sheet, listed
from sufo_core.config.models import COSINE, ENSEMBLE, L1_NGRAMS, MAJORITY, TFIDF
from sufo_core.corpus.splits import SPLITS
from sufo_core.stats.bootstrap import DRAWS
from sufo_core.study.pooled import pooled_answers
from sufo_core.study.reader import Run, Study
from sufo_core.tasks import CLASSIFICATION, SIMILARITY

READ, USED = "read from the table", "used"
OTHERS = {
    L1_NGRAMS: "L1 logistic regression on the n-grams of the whole report",
    TFIDF: "a linear model of TF-IDF weights",
    COSINE: "the cosine of the untrained sentence vectors",
    MAJORITY: "the commonest training label",
    ENSEMBLE: "an ensemble",
}
METRICS = {CLASSIFICATION: "macro-F1", SIMILARITY: "Pearson's correlation"}


def flow(study: Study) -> pd.DataFrame:
    """How many reports each task read, left out and used. Under folds, a split's is a mean."""
    rows = []
    for task in study.settings.tasks:
        reasons = study.input_table("left_out", task)["reason"].value_counts()
        splits = study.input_table("splits", task)
        sizes = splits["split"].value_counts() / splits["fold"].nunique()
        steps = {
            READ: len(study.reports),
            **{f"left out: {reason}": count for reason, count in reasons.items()},
            USED: len(study.labels(task)),
            **{split: round(sizes[split]) for split in SPLITS},
        }
        rows += [(task, step, count) for step, count in steps.items()]
    return pd.DataFrame(rows, columns=["task", "step", "reports"])


def flow_sheet(study: Study) -> Sheet:
    table, tasks = flow(study), list(study.settings.tasks)
    reasons = sorted(set(table["step"]) - {READ, USED, *SPLITS})
    counts = table.set_index(["step", "task"])["reports"]
    return Sheet(
        "Flow of reports",
        "From the table to the splits."
        + (" Each split's size is a mean over the folds." if study.settings.training.folds else ""),
        ["", *tasks],
        [
            [step.capitalize(), *(f"{counts.get((step, task), 0):,}" for task in tasks)]
            for step in (READ, *reasons, USED, *SPLITS)
        ],
        table,
    )


def methods(study: Study) -> str:
    return " ".join([*_data(study), *_models(study), *_evaluation(study)])


def _data(study: Study) -> Iterator[str]:
    data, folds = study.settings.data, study.settings.training.folds
    unit = "pairs of texts" if len(data.text) == 2 else "reports"
    yield f"We studied {len(study.reports):,} {'synthetic ' * data.synthetic}{unit}."
    tasks = (
        f"{task} ({len(study.labels(task)):,} {unit}, "
        + (
            "a score)"
            if study.kind(task) is SIMILARITY
            else f"{len(study.label_names(task))} labels)"
        )
        for task in study.settings.tasks
    )
    yield f"We predicted {listed(list(tasks))}."
    together = "copies of a text" + (
        f" and reports with the same {data.group}" if data.group else ""
    )
    if data.gives_splits:
        yield "The table gave the splits."
    elif folds:
        yield f"We used stratified {folds}-fold cross-validation, keeping {together} in one fold."
    else:
        yield f"We made one stratified split, keeping {together} on the same side."


def _models(study: Study) -> Iterator[str]:
    runs = study.only().ended or study.ended
    for name, model in study.models.items():
        own = [run for run in runs if run.id.model == name]
        if model.predictions:
            yield (
                f"The answers of {name} were given as a column, and those that were empty or no "
                "label counted as wrong."
            )
        elif own:
            revisions = _distinct(run.record.model_revision for run in own)
            source = model.source or "saved features"
            source += f", revision {revisions}" if revisions else ""
            seeds = len({run.id.seed for run in own})
            how = _training(own) if own[0].id.origin == "sufo" else "outside SUFO"
            yield f"{name} ({source}) was fine-tuned with {seeds} seed{'s' * (seeds > 1)}, {how}."
    if any(run.id.origin == "sufo" for run in runs):
        training = study.settings.training
        read = "the start" if training.read == "start" else "selected passages"
        yield (
            f"SUFO trained with AdamW in batches of {training.batch_size}, on {read} of each "
            f"text, up to {training.max_tokens} tokens."
        )
    if failed := sum(not run.has_learned for run in runs):
        yield f"Of {len(runs)} runs, {failed} diverged or gave every report the same answer."


def _training(runs: list[Run]) -> str:
    """From the runs' records, since the defaults follow the data and the model."""
    records = [run.record for run in runs if run.record.epochs]
    if not records:
        return "and diverged"
    rates = _distinct(f"{one.learning_rate:.2g}" for one in records if one.learning_rate)
    fewest, most = (f"{end(one.epochs[-1] for one in records):.3g}" for end in (min, max))
    is_last = all(
        one.best_epoch in (None, one.epochs[-1]) or abs(one.best_epoch - one.epochs[-1]) < 1e-3
        for one in records
    )
    return (
        f"for {fewest if fewest == most else f'{fewest} to {most}'} epochs at a learning rate of "
        f"{rates}, keeping {'the last checkpoint' if is_last else 'the best on validation'}"
    )


def _evaluation(study: Study) -> Iterator[str]:
    parts = study.parts(answers=True)
    compared = {model for part in parts for model in pooled_answers(study.only(*part))}
    if SIMILARITY in {study.kind(task) for task, _ in parts} and study.of_kind(SIMILARITY).runs():
        compared.add(ENSEMBLE)
    if others := [words for name, words in OTHERS.items() if name in compared]:
        yield f"We compared the models with {listed(others)}."
    metrics = listed([name for kind, name in METRICS.items() if kind in study.kinds])
    drawn = "groups of related reports" if study.knows_groups else "reports with their copies"
    yield (
        f"We scored test reports by {metrics}, with 95% intervals from {DRAWS:,} bootstrap draws "
        f"of {drawn} and from the variation between seeds."
    )
    if CLASSIFICATION in study.kinds:
        yield "Differences between models were corrected by Bonferroni's rule within each task."
    packages = {
        name: _distinct(run.record.versions.get(name) for run in study.ended)
        for name in ("sufo", "torch", "transformers")
    }
    if used := [f"{name} {versions}" for name, versions in packages.items() if versions]:
        yield f"The runs used {listed(used)}."
    yield f"The analyses used SUFO {version('sufo')}."


def _distinct(values: Iterable[str | None]) -> str:
    return " or ".join(sorted(set(filter(None, values))))


def _charts(study: Study) -> list[Row]:
    return [Paragraph(methods(study)), flow_sheet(study)]


ANALYSIS = Analysis(
    name="methods", title="Methods", needs_runs=False, tables=[flow], charts=_charts
)
