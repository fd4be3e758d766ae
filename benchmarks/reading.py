"""Test scores with default settings and no hints, beside the strongest simple peer.

python -m benchmarks.reading DATA FOLDER [--only organs pancancer ...]

DATA holds the folders tcga_organs, tcga_pancancer, tcga_prad, biosses and sick. The studies are
kept in FOLDER, so a benchmark that was stopped goes on where it was.
"""

import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from sklearn.metrics import accuracy_score, f1_score

import sufo_core
from benchmarks.peer import l1_peer
from benchmarks.studies import PROSTATE_TASKS
from sufo_core.study.reader import Study
from sufo_core.tasks import SIMILARITY
from sufo_core.training.process import tune_process

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LARGER = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": "google-bert/bert-base-uncased",
}
ORGAN_TASKS = {
    "tuning": {
        "kidney": ["grade", "t_stage"],
        "colorectal": ["lymphatic_invasion", "subsite"],
        "glioma": ["histology"],
    },
    "held out": {
        "kidney": ["laterality", "histology"],
        "colorectal": ["t_stage", "n_stage"],
        "glioma": ["grade", "lobe"],
    },
}
FOLDS = {"folds": 3}
PAIRS = {"id": "id", "text": ["sentence_a", "sentence_b"]}


def study(
    table: Path, task: str, fields: dict, training: dict, model: str = MINILM, **data
) -> dict:
    return {
        "data": {"path": str(table), "id": "report_id", "text": "text"} | data,
        "tasks": {task: fields or {"label": task}},
        "models": {"model": {"source": model}},
        "training": training,
    }


def studies(data: Path) -> Iterator[tuple[str, str, str, dict]]:
    """The part, group and name of each study, and its study file."""
    for half, organs in ORGAN_TASKS.items():
        for organ, tasks in organs.items():
            table = data / "tcga_organs" / f"{organ}.csv"
            for task in tasks:
                yield "organs", half, f"{organ}-{task}", study(table, task, {}, FOLDS)
    table = data / "tcga_pancancer" / "reports.csv"
    for task in ("cancer_type", "stage"):
        yield "pancancer", task, f"pancancer-{task}", study(table, task, {}, {}, split="split")
    table = data / "tcga_prad" / "reports.csv"
    for task, fields in PROSTATE_TASKS.items():
        bare = {"label": task, "exclude": fields.get("exclude", [])}
        yield "prostate", "no terms", f"prostate-{task}", study(table, task, bare, FOLDS)
        yield "terms", "with terms", f"terms-{task}", study(table, task, fields, FOLDS)
        for name, model in LARGER.items() if task == "primary_gleason" else ():
            yield name, name, f"{name}-{task}", study(table, task, bare, FOLDS, model)
    for name, training, more in (
        ("biosses", {"folds": 5}, {}),
        ("sick", {"epochs": 3, "batch_size": 32}, {"split": "split"}),
    ):
        table = data / name / f"{name}.csv"
        yield name, name, name, study(table, name, {"score": "score"}, training, **PAIRS, **more)


def peer_scores(folder: Path) -> dict[str, float]:
    """Fitted to each fold's training reports."""
    opened = Study(folder)
    (task,) = opened.settings.tasks
    texts, labels = opened.reports["text"], pd.Series(opened.labels(task))
    truth, answers = [], []
    for _, fold in opened.input_table("splits").groupby("fold"):
        train, test = (fold.loc[fold["split"] == own, "report_id"] for own in ("train", "test"))
        model = l1_peer().fit(texts[train], labels[train])
        truth += labels[test].tolist()
        answers += model.predict(texts[test]).tolist()
    return {
        "macro_f1": f1_score(truth, answers, average="macro"),
        "accuracy": accuracy_score(truth, answers),
    }


def measure(study_file: Path) -> list[dict]:
    """A row for each metric, with a column for each model and baseline."""
    started = time.perf_counter()
    folder = sufo_core.run(study_file, study_file.with_suffix(""), progress=False)
    spent = {"seconds": round(time.perf_counter() - started)}
    if SIMILARITY in Study(folder).kinds:
        scores = sufo_core.show(folder, "similarity").set_index("model")["pearson"]
        return [{"metric": "pearson", **scores, **spent}]
    summary, peer = sufo_core.show(folder, "summary").set_index("model"), peer_scores(folder)
    by_fold = sufo_core.show(folder, "scores").query("split == 'test'")
    return [
        {"metric": name, **summary[name], "peer": peer[name], "worst_fold": by_fold[name].min()}
        | spent
        for name in peer
    ]


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="parts, such as organs, or studies, by name")
    given = parser.parse_args()
    tune_process()
    given.folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for part, group, name, settings in studies(given.data.resolve()):
        if not given.only or {part, name} & set(given.only):
            (given.folder / f"{name}.toml").write_text(tomli_w.dumps(settings))
            for row in measure(given.folder / f"{name}.toml"):
                rows.append({"group": group, "study": name} | row)
                print(name, {key: np.round(row[key], 3).item() for key in [*row][1:]}, flush=True)
    for metric, table in pd.DataFrame(rows).groupby("metric"):
        table = table.drop(columns="metric").dropna(axis=1, how="all")
        means = table.groupby("group").mean(numeric_only=True)
        print(f"\n{metric}\n{table.round(3).to_string(index=False)}\n{means.round(3).to_string()}")
