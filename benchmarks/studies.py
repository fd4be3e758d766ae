"""Writes the study files that the benchmarks on real data train."""

import tomllib
from importlib.resources import files
from pathlib import Path

import tomli_w

from sufo_core.config.recipes import PLAIN

# Five epochs with none of our additions, as a usual training script would have it.
PLAIN_TRAINING = PLAIN | {"epochs": 5, "attention_dropout": False}
PROSTATE_TASKS = tomllib.loads(
    (files("sufo_core.corpus.datasets") / "tcga-prad.toml").read_text("utf-8")
)["tasks"]


def write_study(path: Path, table: str, tasks: dict, model: str, **training: object) -> Path:
    """With default settings, unless `training` says otherwise."""
    data = {"path": table, "id": "report_id", "text": "text"}
    models = {"model": {"source": model}}
    path.write_text(
        tomli_w.dumps({"data": data, "tasks": tasks, "models": models, "training": training})
    )
    return path
