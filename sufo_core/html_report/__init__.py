"""`sufo report`: every figure and table of a study as one HTML file, with no report text."""

import base64
import gzip
import json
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from plotly.io import templates, to_json
from plotly.offline import get_plotlyjs

from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import Item, Paragraph, Sheet, flattened, part_title, prefixed
from sufo_core.analyses.registry import TABLES, analyses_of, tables_of
from sufo_core.errors import SufoError
from sufo_core.files import opens_with, require_writable, write_atomically
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study

OPENING = b"<!doctype html>\n<!-- SUFO report -->"
ROWS_SHOWN = 25


def write_report(study: Study, path: Path, *, ids: bool) -> None:
    if path.suffix.lower() != ".html":
        raise SufoError(f"Cannot write {path.name}: the report is HTML, so end its name in .html.")
    require_writable(path, "report", partial(opens_with, OPENING))

    def mask(table: pd.DataFrame) -> pd.DataFrame:
        """Ids are often record numbers, and this file is made to be passed on."""
        if ids or "report_id" not in table:
            return table
        return table.assign(report_id=table["report_id"].map(study.reports["key"]))

    # The tables come first: they ask for every run, so the sections' notes are then complete.
    tables = [_table(name, mask(TABLES[name](study))) for name in tables_of(study)]
    sections = {one.title: _section(one, study) for one in analyses_of(study)}
    if not study.parts(answers=True):
        sections = {"Models": ["No run has results yet."]}
    environment = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    page = environment.get_template("page.html").render(
        study=study,
        masked=not ids,
        sections={
            title: [_item(item, mask) for item in items]
            for title, items in sections.items()
            if items
        },
        tables=tables,
        settings=json.dumps(study.settings.model_dump(), indent=2, ensure_ascii=False),
        versions=_versions(study),
        plotly=get_plotlyjs(),
        theme=templates["plotly_white"].to_plotly_json(),
    )
    write_atomically(path, OPENING + page.encode())


def _section(analysis: Analysis, study: Study) -> list[Item]:
    study, parts = study.of_kind(*analysis.kinds), analysis.parts(study)
    if not parts:
        return []
    items = flattened(analysis.charts(study))
    for part in parts:
        own = flattened(analysis.part_charts(study.only(*part)))
        items += [prefixed(part_title(*part), item) for item in own]
    return [*analysis.notes(study), *items]


def _item(item: Item, mask: Callable[[pd.DataFrame], pd.DataFrame]) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item, "is_note": not isinstance(item, Paragraph)}
    shown = {
        "title": item.title,
        "reading": item.reading,
        "csv": _packed(csv_bytes(mask(item.data))),
    }
    if isinstance(item, Sheet):
        return shown | {"header": item.header, "rows": item.rows}
    figure = (item.redraw(mask(item.data)) if item.redraw else item.figure).to_dict()
    figure["layout"].pop("template", None)  # The page holds one for all.
    drawn = _packed(to_json(figure, validate=False).encode())
    return shown | {"figure": drawn, "height": figure["layout"]["height"]}


def _table(name: str, table: pd.DataFrame) -> dict[str, Any]:
    def cell(value: Any) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    return {
        "title": name,
        "reading": TABLES[name].__doc__,
        "count": len(table),
        "header": list(table.columns),
        "rows": [list(map(cell, row)) for row in table[:ROWS_SHOWN].itertuples(index=False)],
        "csv": _packed(csv_bytes(table)),
    }


def _packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()


def _versions(study: Study) -> dict[str, str]:
    used: dict[str, set[str]] = {}
    for run in study.ended:
        revision = {f"revision of {run.id.model}": run.record.model_revision}
        for name, value in (run.record.versions | revision | {"device": run.record.device}).items():
            if value:
                used.setdefault(name, set()).add(value)
    return {name: ", ".join(sorted(values)) for name, values in used.items()} | {
        "data hash": study.manifest.data_hash,
        "study format": str(study.manifest.format_version),
        "this file written by": f"sufo {version('sufo')}",
    }
