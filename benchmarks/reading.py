"""Macro-F1 on long reports with focus terms, without them, and without any hint in a name.

python -m benchmarks.reading PROSTATE.csv FOLDER
"""

from pathlib import Path

import pandas as pd

import sufo_core
from benchmarks.studies import PROSTATE_TASKS, arguments, write_study
from sufo_core.study.reader import Study

TRAINING = {"folds": 3}


def write_studies(prostate: Path, folder: Path, model: str) -> dict[tuple[str, str], Path]:
    table, studies = pd.read_csv(prostate, dtype=str), {}
    for name, task in PROSTATE_TASKS.items():
        own = table[["report_id", "text", name]].assign(label=table[name])
        own.to_csv(folder / f"{name}.csv", index=False)
        exclude = {"exclude": task.get("exclude", [])}
        for given, tasks in {
            "focus": {name: task},
            "name": {name: {"label": name} | exclude},
            "nothing": {"label": {"label": "label"} | exclude},
        }.items():
            path = folder / f"{name}-{given}.toml"
            studies[name, given] = write_study(path, f"{name}.csv", tasks, model, **TRAINING)
    return studies


if __name__ == "__main__":
    given = arguments("prostate")
    rows = []
    for (task, hint), path in write_studies(given.prostate, given.folder, given.model).items():
        folder = sufo_core.run(path, path.with_suffix(""), progress=False)
        scores = sufo_core.show(folder, "summary").set_index("model").loc["model"]
        (record,) = Study(folder).manifest.tasks.values()
        found = scores[["macro_f1", "ci_low", "ci_high"]].tolist()
        rows.append((task, hint, *found, " ".join(record.learned_terms)))
    table = pd.DataFrame(rows, columns=["task", "given", "macro_f1", "low", "high", "learned"])
    print(table.round(3).to_string(index=False))
