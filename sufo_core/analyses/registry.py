"""Every analysis. `sufo show`, the pages, the HTML report and `sufo run` all read this list."""

from importlib import import_module

import pandas as pd

from sufo_core.analyses.base import Analysis, Table
from sufo_core.study.reader import Study

# In the order of the pages and of the report's sections.
MODULES = (
    "comparison",
    "models",
    "clinical",
    "abstention",
    "similarity",
    "errors",
    "probing",
    "decoding",
    "gold_rsa",
    "rsa",
    "dynamics",
    "sparsity",
    "outliers",
    "review",
    "correction",
    "methods",
    "batches",
    "runs",
)


def analyses(study: Study) -> pd.DataFrame:
    """Each analysis and its version, with what it cannot work out for this study, and why."""
    rows = [(one.name, one.version, *one.audit(study)) for one in analyses_of(study)]
    return pd.DataFrame(rows, columns=["analysis", "version", "runs_not_stored", "note"])


ANALYSES: list[Analysis] = [
    *(import_module(f"{__package__}.{name}").ANALYSIS for name in MODULES),
    Analysis(name="analyses", title="Analyses", needs_runs=False, tables=[analyses]),
]
PAGES = {analysis.name: analysis for analysis in ANALYSES if analysis.purpose}
TABLES: dict[str, Table] = {table.__name__: table for one in ANALYSES for table in one.tables}


def analyses_of(study: Study) -> list[Analysis]:
    return [analysis for analysis in ANALYSES if analysis.applies_to(study)]


def tables_of(study: Study) -> list[str]:
    """The names of the tables that apply to a study."""
    return [table.__name__ for analysis in analyses_of(study) for table in analysis.tables]


def notes_on(study: Study, table: str) -> list[str]:
    """What a table that has just been made lacks, and why."""
    return next(one for one in ANALYSES if TABLES[table] in one.tables).notes(study)
