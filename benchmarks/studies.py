"""Writes the study files that the benchmarks on real data train."""

import tomllib
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

import tomli_w

MODEL = "sentence-transformers/paraphrase-MiniLM-L3-v2"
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


def arguments(*tables: str) -> Namespace:
    parser = ArgumentParser()
    for name in tables:
        parser.add_argument(name, type=Path)
    parser.add_argument("folder", type=Path, help="for the studies, whose runs are used again")
    parser.add_argument("--model", default=MODEL, help="a hub name, or a folder from `folder`")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    return given
