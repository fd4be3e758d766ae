"""What a run costs on whole reports and on passages, for a long-context encoder and a decoder.

The runs are far too short to learn anything: one epoch on a few reports.

python -m benchmarks.long_context DATA   # which holds tcga_organs/glioma.csv
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import sufo_core
from benchmarks.studies import write_study
from sufo_core.study.reader import Study

REPORTS_A_LABEL = 10
RUNS = [
    ("answerdotai/ModernBERT-base", {}),
    ("answerdotai/ModernBERT-base", {"read": "start", "max_tokens": 8192, "batch_size": 1}),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", {}),
]

if __name__ == "__main__":
    table = pd.read_csv(Path(sys.argv[1], "tcga_organs", "glioma.csv"), dtype=str)
    table = table.dropna(subset="text").groupby("grade").sample(REPORTS_A_LABEL, random_state=0)
    print(f"{len(table)} reports of {table['text'].str.len().mean():.0f} characters")
    for model, training in RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            table.to_csv(Path(scratch, "reports.csv"), index=False)
            study = "reports.csv", {"grade": {"label": "grade"}}, model
            file = write_study(Path(scratch, "study.toml"), *study, epochs=1, **training)
            (run,) = Study(sufo_core.run(file, Path(scratch, "study"), progress=False)).ended
            print(model, training, run.record.status, f"{run.record.seconds:.0f} s", flush=True)
