"""The reads that are saved by refitting the cheap models as a reviewer corrects labels.

python -m benchmarks.learning DATA FOLDER TASK...
"""

import math
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.planting import FOUND, Task, flip, flip_by_site, load_task, reads, study_of
from sufo_core.queue.entries import task_order
from sufo_core.queue.refit import refit
from sufo_core.review.learned_order import REFIT_EVERY

PLANTINGS = {"independent": flip, "by hospital": flip_by_site}


def review(task: Task, labels: np.ndarray, folder: Path) -> dict[str, int]:
    """The reads to find 80% of the flips. As at the desk, the queue is read before the rest."""
    study, ids = study_of(task, labels, folder), pd.Index(task.table["report_id"])
    entries, is_flipped = task_order(study, task.column), labels != task.labels
    waiting, is_past, corrections, count = entries.index.tolist(), entries["rank"].isna(), {}, 0
    wanted = math.ceil(FOUND * is_flipped.sum())
    while len(corrections) < wanted:
        row, count = ids.get_loc(waiting.pop(0)), count + 1
        if is_flipped[row]:
            corrections[ids[row]] = task.names[task.labels[row]]
            if len(corrections) % REFIT_EVERY == 0 and len(corrections) < wanted:
                new = refit(study, task.column, corrections)
                waiting[1:] = sorted(waiting[1:], key=lambda one: (is_past[one], -new[one]))
    return {"fixed": reads(ids.get_indexer(entries.index), is_flipped), "refitted": count}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="+")
    given, found = parser.parse_args(), {}
    for task in (load_task(given.data, name) for name in given.tasks):
        for kind, plant in PLANTINGS.items():
            folder = given.folder / task.name / ("0" if plant is flip else "by-site")
            found[kind, task.name] = review(task, plant(task, 0), folder)
    table = pd.DataFrame(found).T.sort_index().eval("ratio = refitted / fixed")
    print(table.round(2), table.groupby(level=0).agg(gmean).round(2), sep="\n\n")
