"""The annotated outlier table."""

from pathlib import Path

import pandas as pd

from sufo_core.files import require_writable, write_atomically
from sufo_core.review.queue import queue
from sufo_core.review.store import VerdictStore
from sufo_core.review.verdicts import in_force, verdicts_with_notes
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study

KEY = ["task", "report_id"]


def annotated_table(study: Study, *, text: bool = False, notes: bool = False) -> pd.DataFrame:
    """Each queued report with its verdicts, a row a reviewer; then verdicts on other reports."""
    entries = queue(study).astype({"rank": "Int64", "flagged_runs": "Int64"})
    table = entries.astype(dict.fromkeys(KEY, "str")).merge(
        verdicts_with_notes(study), on=KEY, how="outer"
    )
    keys = list(zip(table["task"], table["report_id"], strict=True))
    table["label"] = [
        study.labels(task).get(report_id, "") if task in study.settings.tasks else ""
        for task, report_id in keys
    ]
    skips = {
        (event.task, event.report_id): event.note
        for event in in_force(VerdictStore(study.folder).events())
        if event.kind == "skip"
    }
    waiting = table["review"].isna()
    table["review"] = table["review"].mask(
        waiting, pd.Series(["skipped" if key in skips else "unseen" for key in keys], dtype="str")
    )
    table["note"] = table["note"].mask(waiting, pd.Series(map(skips.get, keys), dtype="str"))
    if text:
        table["text"] = table["report_id"].map(study.reports["text"])
    if not notes:
        table = table.drop(columns="note")

    table = table.fillna(dict.fromkeys(table.columns.difference(["rank", "flagged_runs"]), ""))
    position = table["task"].map({task: place for place, task in enumerate(study.settings.tasks)})
    ordered = table.assign(position=position).sort_values(["position", "rank", *KEY, "reviewer"])
    return ordered.drop(columns="position").reset_index(drop=True)


def write_export(table: pd.DataFrame, path: Path) -> None:
    require_writable(path, "export", ".csv", b"task,rank,report_id,")
    write_atomically(path, csv_bytes(table))
