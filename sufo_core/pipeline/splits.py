"""Remembers every split that a study has made, so that a setting changed back restores it."""

from contextlib import suppress

import pandas as pd

from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import split_task
from sufo_core.hashing import digest
from sufo_core.study.reader import Study

FORMER_SPLITS = "former_splits"
COLUMNS = ["scheme", "fold", "report_id", "split"]


def lasting_splits(
    corpus: Corpus, task: str, earlier: Study | None
) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """The key of the way that a task is split, its splits, and those that it no longer uses."""
    data, training = corpus.settings.data, corpus.settings.training
    seeded = filter(None, [training.split_seed])
    scheme = digest(training.folds, data.gives_splits, data.group, *seeded)
    known = _known_splits(corpus, earlier)
    known = known[known["task"] == task]
    splits = split_task(corpus, task, known[known["scheme"] == scheme])
    both = pd.concat([splits.assign(scheme=scheme), known])[COLUMNS]
    former = both.drop_duplicates(COLUMNS[:-1]).iloc[len(splits) :]
    return scheme, splits, former.sort_values(COLUMNS)


def splits_of_removed_tasks(corpus: Corpus, earlier: Study | None) -> pd.DataFrame:
    known = _known_splits(corpus, earlier)
    return known[~known["task"].isin(list(corpus.tasks))].sort_values(["task", *COLUMNS])


def _known_splits(corpus: Corpus, earlier: Study | None) -> pd.DataFrame:
    """Of the reports that the table still has."""
    tables = [pd.DataFrame(columns=["task", *COLUMNS])]
    if earlier:
        schemes = {task: record.split_scheme for task, record in earlier.manifest.tasks.items()}
        splits = earlier.input_table("splits")
        tables.append(splits.assign(scheme=splits["task"].map(schemes)))
        with suppress(FileNotFoundError):  # Format 1 has no such table.
            tables.append(earlier.input_table(FORMER_SPLITS))
    known = pd.concat(tables).astype("str").astype({"fold": int})
    return known[known["report_id"].isin(corpus.reports.index)]
