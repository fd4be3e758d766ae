"""Remakes data/example with the real pipeline, from the seeded synthetic reports."""

import shutil
import tempfile
from pathlib import Path

import sufo_core

EXAMPLE = Path(__file__).parent / "example"

with tempfile.TemporaryDirectory() as scratch:
    study = sufo_core.run(sufo_core.fetch("synthetic-prostate", scratch), Path(scratch) / "study")
    shutil.rmtree(EXAMPLE, ignore_errors=True)
    shutil.copytree(study, EXAMPLE, ignore=shutil.ignore_patterns("cache", ".*"))
