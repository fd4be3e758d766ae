"""Remakes the bundled studies with the real pipeline, from the seeded synthetic data."""

import shutil
import sys
import tempfile
from pathlib import Path

import sufo_core

EXAMPLES = {"example": "synthetic-prostate", "example-pairs": "synthetic-pairs"}

for name in sys.argv[1:] or EXAMPLES:
    with tempfile.TemporaryDirectory() as scratch:
        study = sufo_core.run(sufo_core.fetch(EXAMPLES[name], scratch), Path(scratch) / "study")
        shutil.rmtree(bundled := Path(__file__).parent / name, ignore_errors=True)
        shutil.copytree(study, bundled, ignore=shutil.ignore_patterns("cache", "models", ".*"))
