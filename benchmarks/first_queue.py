"""From the start of `sufo run` to a queue, beside the L1 peer's own cross-validation.

Each side is a fresh process. The peer alone is: python -m benchmarks.first_queue TABLE
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

COLUMN, FOLDS = "t_stage", 5


def compare(table: Path) -> None:
    # The peer's process must not pay for these.
    from benchmarks.studies import write_study
    from benchmarks.timing import report
    from benchmarks.training import SMALL_MODEL, timed_python
    from sufo_core.study.format import MANIFEST, comparison_path
    from sufo_core.study.manifest import read_manifest

    def has_queue(folder: Path) -> bool:
        key = (folder / MANIFEST).exists() and read_manifest(folder).tasks[COLUMN].evidence
        return bool(key) and comparison_path(folder, key).exists()

    with tempfile.TemporaryDirectory() as scratch:
        out, tasks = Path(scratch, "study"), {COLUMN: {"label": COLUMN}}
        file = write_study(Path(scratch, "study.toml"), str(table.resolve()), tasks, SMALL_MODEL)
        command = [sys.executable, "-m", "sufo_core", "run", file, "--out", out]
        started = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
            while not has_queue(out):
                assert run.poll() is None
                time.sleep(0.1)
            ours = time.perf_counter() - started
            run.kill()
    report("To the first queue", ours, timed_python("-m", "benchmarks.first_queue", table))


if __name__ == "__main__":
    from sklearn.model_selection import cross_val_predict

    from benchmarks.peer import l1_peer

    reports = pd.read_csv(sys.argv[1]).dropna(subset=["text", COLUMN])
    cross_val_predict(l1_peer(), reports["text"], reports[COLUMN], cv=FOLDS, method="predict_proba")
