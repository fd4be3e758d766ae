"""Suspicion again, from cheap models that are fitted to the labels as a reviewer corrected them.

Errors often come in clusters, such as one hospital's. Models learn a cluster as if it were right,
until some of it is corrected.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.queue.evidence import run_opinions, stored_evidence, task_evidence, weigh
from sufo_core.queue.gather import cheap_evidence, task_reports
from sufo_core.study.reader import Study

MOST_SUSPECT, AT_RANDOM = 1000, 2000  # the reports of a large task that are fitted and judged
LONGEST_SECONDS = 600


def refit(study: Study, task: str, corrections: Mapping[str, str]) -> dict[str, float]:
    """Suspicion by report id. `corrections` gives, by report id, one of the task's labels."""
    stored, first = stored_evidence(study, task), task_evidence(study, task)
    if stored is None or first is None:
        return {}
    rest = np.random.default_rng(0).permutation(first.table.index[MOST_SUSPECT:])
    chosen = [*corrections, *first.table.index[:MOST_SUSPECT], *rest[:AT_RANDOM]]
    rows = stored["report_id"].isin(chosen).to_numpy()
    ids, names = pd.Index(stored["report_id"][rows]), study.label_names(task)
    reports = task_reports(study, task, ids)
    reports.loc[list(corrections), "label"] = list(map(names.index, corrections.values()))
    runs = [
        replace(run, opinion=run.opinion[rows], is_held_out=run.is_held_out[rows])
        for run in run_opinions(study, task)
    ]
    evidence = cheap_evidence(reports, len(names)).assign(copy=stored["copy"].to_numpy()[rows])
    found = weigh(evidence, reports["label"].to_numpy(), names, runs)
    return dict(zip(ids, found.table["suspicion"].tolist(), strict=True))


def refit_apart(folder: Path, task: str, corrections: Mapping[str, str]) -> dict[str, float]:
    """The same in a process of its own, which cannot slow a server's pages. Empty if it fails."""
    request = json.dumps([str(folder), task, dict(corrections)]).encode()
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(
            command, input=request, capture_output=True, timeout=LONGEST_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        # What it printed may quote a report.
        print("The queue could not be reordered, so it keeps its order.", file=sys.stderr)
        return {}
    return dict(json.loads(done.stdout))


if __name__ == "__main__":
    folder, task, corrections = json.load(sys.stdin)
    json.dump(refit(Study(Path(folder)), task, corrections), sys.stdout)
