"""How time and peak memory grow from 3,000 to 30,000 synthetic reports, with a tiny model.

python -m benchmarks.growth
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support import edit, make_model, make_rows, write_study

SIZES = (3000, 10_000, 30_000)


def measure(*arguments: object) -> str:
    started, command = time.perf_counter(), [sys.executable, "-m", "sufo_core", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{arguments[0]} {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def prepare(folder: Path) -> None:
    model = make_model(folder / "model")
    for count in SIZES:
        (folder / str(count)).mkdir()
        study_file = write_study(folder / str(count), make_rows(count), model=model)
        edit(study_file, "epochs = 4", "epochs = 1\nbatch_size = 128")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Apart, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as apart:
            apart.submit(prepare, Path(scratch)).result()
        for count in SIZES:
            study_file, study = (
                Path(scratch, str(count), name) for name in ("study.toml", "study")
            )
            steps = (
                ("check", study_file),
                ("run", study_file, "--out", study),
                ("export", study, "--out", study.with_suffix(".csv")),
            )
            print(count, *(measure(*step) for step in steps), sep="; ", flush=True)
