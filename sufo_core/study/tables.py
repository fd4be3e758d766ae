"""Stacks tables: any, and those of runs behind the columns that name each run."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from sufo_core.study.format import RUN_COLUMNS
from sufo_core.study.reader import Run


def joined(parts: Iterable[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    if not filled:
        return pd.DataFrame(columns=[*columns])
    return pd.concat(filled, ignore_index=True)[[*columns]]


def stack_runs(
    runs: Iterable[Run], columns: Sequence[str], table_of: Callable[[Run], pd.DataFrame]
) -> pd.DataFrame:
    """Each run's table under the last, behind the columns that name the run."""
    filled = [(run.id.columns(), table) for run in runs if len(table := table_of(run))]
    names = pd.DataFrame([names for names, _ in filled], columns=RUN_COLUMNS)
    repeated = names.loc[names.index.repeat([len(table) for _, table in filled])]
    stacked = joined((table for _, table in filled), columns)
    return pd.concat([repeated.reset_index(drop=True), stacked], axis=1)


def stack_rows(
    runs: Iterable[Run],
    columns: Sequence[str],
    rows_of: Callable[[Run], Sequence[tuple[object, ...]]],
) -> pd.DataFrame:
    return stack_runs(
        runs, columns, lambda run: pd.DataFrame(list(rows_of(run)), columns=[*columns])
    )
