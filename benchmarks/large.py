"""Large synthetic studies for timing commands and pages, trained with tiny random models."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import sufo_core
from tests.support import make_model, make_rows

FOCUS = {"colour": ["shade"], "size": ["size"]}


def large_study(folder: Path, reports: int, *, tasks: int, depths: list[int], seeds: int) -> Path:
    """Returns the study file; the study lies beside it, and is trained only if it is missing."""
    study_file = folder / "study.toml"
    if not study_file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame(make_rows(reports))
        rng, columns = np.random.default_rng(0), {}
        for index, kind in zip(range(tasks), cycle(FOCUS)):
            # Wrong labels of its own give each task a queue.
            noise = rng.permutation(table[kind])
            table[f"{kind}_{index}"] = table[kind].where(rng.random(reports) > 0.05, noise)
            columns[f"{kind}_{index}"] = FOCUS[kind]
        table.to_csv(folder / "reports.csv", index=False)
        names = [f"model-{index}" for index in range(len(depths))]
        for index, (name, depth) in enumerate(zip(names, depths, strict=True)):
            shape = {"num_hidden_layers": depth, "hidden_size": 32 + 2 * index}
            make_model(folder / name, "distilbert", **shape)
        training = {"epochs": 4, "max_tokens": 16, "batch_size": 128, "learning_rate": 3e-3}
        study = {
            "data": {"path": "reports.csv", "id": "id", "text": "text"},
            "tasks": {name: {"label": name, "focus": focus} for name, focus in columns.items()},
            "models": {name: {"source": f"./{name}"} for name in names},
            "training": training | {"seeds": list(range(seeds))},
        }
        study_file.write_text(tomli_w.dumps(study))
    sufo_core.run(study_file, folder / "study", progress=False)
    return study_file
