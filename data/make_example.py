"""Remakes the bundled studies with the real pipeline, from the seeded synthetic data."""

import shutil
import sys
import tempfile
from pathlib import Path

import sufo_core
from sufo_core.corpus.datasets import synthetic_prostate

EXAMPLES = {"example": "synthetic-prostate", "example-pairs": "synthetic-pairs"}
NEW_REPORTS = 80

for name in sys.argv[1:] or EXAMPLES:
    with tempfile.TemporaryDirectory() as scratch:
        study = sufo_core.run(sufo_core.fetch(EXAMPLES[name], scratch), Path(scratch) / "study")
        if name == "example":
            new = synthetic_prostate.generate(NEW_REPORTS, seed=1)[["report_id", "text"]]
            new["report_id"] = new["report_id"].str.replace("SYN", "NEW")
            new.to_csv(table := Path(scratch) / "new.csv", index=False)
            sufo_core.predict(study, table, batch="Next month", accuracy=0.9)
        shutil.rmtree(bundled := Path(__file__).parent / name, ignore_errors=True)
        shutil.copytree(study, bundled, ignore=shutil.ignore_patterns("cache", "models", ".*"))
