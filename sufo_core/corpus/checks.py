"""What a study's table holds, and what deserves a look before training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sufo_core.corpus.labels import MIN_REPORTS_PER_LABEL
from sufo_core.corpus.outside import outside_paths, require_given_splits
from sufo_core.corpus.passages import find_hits
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import SPLITS, split_task
from sufo_core.corpus.study_file import model_folder
from sufo_core.corpus.subsets import task_subsets
from sufo_core.errors import did_you_mean, some

IDS_SHOWN = 20
MEANS_MISSING_ELSEWHERE = {"na", "n/a", "#n/a", "nan", "null", "unknown", "?"}


@dataclass(frozen=True)
class TaskCheck:
    used: int
    labels: dict[str, int]
    left_out: dict[str, list[str]]  # reason -> report ids
    splits: dict[str, int]  # of the first fold
    subsets: dict[str, dict[Any, int]]  # variant -> label -> reports
    warnings: list[str]


@dataclass(frozen=True)
class Check:
    reports: int
    tasks: dict[str, TaskCheck]

    def __str__(self) -> str:
        lines = [f"{self.reports} reports read."]
        for name, task in self.tasks.items():
            lines += [
                f"\n{name}: {task.used} reports used",
                "  labels: " + ", ".join(f"{label} ({n})" for label, n in task.labels.items()),
                "  splits: " + ", ".join(f"{split} {n}" for split, n in task.splits.items()),
                *(
                    f"  subset {variant}: " + ", ".join(f"{k} ({n})" for k, n in counts.items())
                    for variant, counts in task.subsets.items()
                ),
                *(
                    f"  left out, {reason}: {len(ids)} ({some(ids, IDS_SHOWN)})"
                    for reason, ids in task.left_out.items()
                ),
                *(f"  warning: {warning}" for warning in task.warnings),
            ]
        if any(len(ids) > IDS_SHOWN for t in self.tasks.values() for ids in t.left_out.values()):
            lines.append("\n`sufo check --json` lists every id that is left out.")
        return "\n".join(lines)


def check_corpus(corpus: Corpus) -> Check:
    """Raises SufoError for what would stop a run."""
    for name, model in corpus.settings.models.items():
        model_folder(model, corpus.study_file)
        for task, trained in model.trained.items():
            require_given_splits(corpus, task, name)
            outside_paths(name, trained, corpus.study_file)
    return Check(len(corpus.reports), {task: _check_task(corpus, task) for task in corpus.tasks})


def _check_task(corpus: Corpus, task: str) -> TaskCheck:
    labelled = corpus.tasks[task]
    folds = split_task(corpus, task)
    splits = folds.query("fold == 0")["split"]
    return TaskCheck(
        used=len(labelled.labels),
        labels=labelled.counts,
        left_out={
            str(reason): ids.index.tolist()
            for reason, ids in labelled.left_out.groupby(labelled.left_out)
        },
        splits={split: int((splits == split).sum()) for split in SPLITS},
        subsets={
            name: labelled.labels[ids].value_counts().loc[labelled.names].to_dict()
            for name, ids in task_subsets(corpus, task, folds).items()
        },
        warnings=[*_label_warnings(corpus, task), *_reading_warnings(corpus, task)],
    )


def _label_warnings(corpus: Corpus, task: str) -> Iterator[str]:
    labelled = corpus.tasks[task]
    for label in labelled.counts:
        if label not in labelled.names:
            yield (
                f"label {label!r} has fewer than {MIN_REPORTS_PER_LABEL} reports, so it is left "
                f"out.{did_you_mean(label, labelled.names)}"
            )
        elif label.casefold() in MEANS_MISSING_ELSEWHERE:
            yield f"{label!r} counts as a label. Only an empty cell is unknown; see `exclude`."
    reports = corpus.reports.loc[labelled.labels.index].assign(label=labelled.labels)
    conflicting = reports.index[reports.groupby("text_hash")["label"].transform("nunique") > 1]
    if len(conflicting):
        yield f"{len(conflicting)} reports share a text but not its label: {some(conflicting)}."
    if "split" in reports:
        leaking = reports.index[reports.groupby("group")["split"].transform("nunique") > 1]
        if len(leaking):
            yield f"the given splits part reports of one text or patient: {some(leaking)}."


def _reading_warnings(corpus: Corpus, task: str) -> Iterator[str]:
    training, focus = corpus.settings.training, corpus.settings.tasks[task].focus
    texts = corpus.reports.loc[corpus.tasks[task].labels.index, "text"]
    found = [list(map(bool, find_hits(text, focus))) for text in texts]
    for index, term in enumerate(focus):
        if not any(terms[index] for terms in found):
            yield f"focus term {term!r} is in no report."
    # A word is at least one token, so these are over the budget for any model.
    cut = [
        report_id
        for (report_id, text), terms in zip(texts.items(), found, strict=True)
        if not any(terms) and len(text.split(maxsplit=training.max_tokens)) > training.max_tokens
    ]
    models = corpus.settings.models.values()
    all_trained_elsewhere = models and all(model.trained for model in models)
    if cut and training.read == "passages" and not all_trained_elsewhere:
        yield (
            f"{len(cut)} long reports hold no focus term, so only their first "
            f"{training.max_tokens} tokens are read. Add `focus` terms that stand near the finding."
        )
