"""Abstention at other hospitals beside a thresholded L1 model, and the speed of labelling.

python -m benchmarks.prediction DATA FOLDER [--only abstention speed memory] [--reports 100000]
    [--tasks kidney.laterality ...]

DATA holds the folder tcga_organs. Each organ's study is trained on two thirds of its sites, with
three folds and default settings, and applied to the rest. The studies are kept in FOLDER.
"""

import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import sufo_core
from benchmarks.reading import MINILM
from sufo_core.config.models import L1_NGRAMS
from sufo_core.prediction.predict import DEFAULT_ACCURACY, Request, study_labelling
from sufo_core.stats.selective import accuracy_by_coverage, threshold_for
from sufo_core.study.ensemble import probabilities_key
from sufo_core.study.reader import Study

TASKS = {
    "kidney": ["laterality", "histology", "grade", "t_stage"],
    "colorectal": ["t_stage", "n_stage", "lymphatic_invasion", "subsite"],
    "glioma": ["grade", "histology", "lobe"],
}
TIMED_REPORTS = 3000
MEASURED = """
import re, sys, time, sufo_core
from sufo_core.prediction import predict
from transformers import BertModel  # The peer's imports are not timed either.
started = time.process_time()
sufo_core.predict(*sys.argv[1:], progress=False)
# Linux starts getrusage's peak at the parent's, which has held the whole table.
peak = re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]
print(time.process_time() - started, int(peak) / 1024)
"""


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def trained(data: Path, folder: Path, organ: str) -> Study:
    table = read(data / "tcga_organs" / f"{organ}.csv")
    # Every third site by size, so that the rest hold about a third of the reports too.
    is_new = table["site"].isin(table["site"].value_counts().index[1::3])
    table[~is_new].to_csv(folder / f"{organ}.csv", index=False)
    table[is_new].to_csv(folder / f"{organ}-new.csv", index=False)
    settings = {
        "data": {"path": f"{organ}.csv", "id": "report_id", "text": "text"},
        "tasks": {task: {"label": task} for task in TASKS[organ]},
        "models": {"minilm": {"source": MINILM}},
        "training": {"folds": 3},
    }
    (folder / f"{organ}.toml").write_text(tomli_w.dumps(settings))
    return Study(sufo_core.run(folder / f"{organ}.toml", folder / organ, progress=False))


def peer(study: Study, task: str, new: pd.DataFrame, accuracy: float) -> tuple[float, float]:
    """Coverage and accuracy of the L1 model alone, with a threshold that is set in the same way."""
    names = np.array(study.label_names(task))
    stored = (study.comparison(probabilities_key(one.key)) for one in study.only(task).baselines)
    tested = pd.concat(stored).query("split == 'test'")
    held_out = np.stack(tested[L1_NGRAMS].tolist())
    is_right = names[held_out.argmax(axis=1)] == tested["label"].to_numpy()
    curve = accuracy_by_coverage(
        held_out.max(axis=1), is_right, study.groups[tested["report_id"]].to_numpy()
    )
    (predictor,) = study_labelling(study, Request([task])).predictors
    found = predictor.load(0)[1].read(new["text"].tolist(), None).linear
    accepted = found.max(axis=1) >= threshold_for(curve, accuracy)
    return accepted.mean(), (names[found.argmax(axis=1)] == new[task])[accepted].mean()


def abstention(data: Path, folder: Path, accuracy: float) -> pd.DataFrame:
    rows = []
    for organ, study in {organ: trained(data, folder, organ) for organ in TASKS}.items():

        def answers(own: str, study: Study = study) -> pd.DataFrame:
            table = folder / f"{own}-new.csv"
            return sufo_core.predict(study.folder, table, accuracy=accuracy, progress=False)

        found, table = answers(organ), read(folder / f"{organ}-new.csv")
        foreign = pd.concat(answers(other) for other in TASKS if other != organ)
        f1 = sufo_core.show(study.folder, "summary").query("model == 'minilm'").set_index("task")
        for task in TASKS[organ]:
            new = table[(table[task] != "") & (table["text"].str.strip() != "")]
            own = new.merge(found[found["task"] == task], on="report_id")
            accepted = own["status"] == "accepted"
            rows.append(
                (
                    *(organ, task, len(own), f1.at[task, "macro_f1"], accepted.mean()),
                    (own["predicted"] == own[task])[accepted].mean(),
                    *peer(study, task, new, accuracy),
                    (foreign.loc[foreign["task"] == task, "status"] == "review").mean(),
                )
            )
    columns = ["organ", "task", "reports", "macro_f1", "coverage", "accuracy", "peer_coverage"]
    return pd.DataFrame(rows, columns=[*columns, "peer_accuracy", "other_organs_to_review"])


def labelled(model: Path, texts: pd.Series, count: int) -> tuple[float, float]:
    """The processor seconds and the peak megabytes of a fresh process."""
    table, out = model.with_name("many.csv"), model.with_name(f"{model.name}.csv")
    many = pd.DataFrame({"report_id": range(count), "text": np.resize(texts, count)})
    many.to_csv(table, index=False)
    out.unlink(missing_ok=True)
    said = subprocess.check_output([sys.executable, "-c", MEASURED, model, table, out])
    seconds, megabytes = map(float, said.split())
    return seconds, megabytes


def saved(data: Path, folder: Path) -> tuple[Study, str, Path]:
    study, task, model = trained(data, folder, "kidney"), TASKS["kidney"][-1], folder / "saved"
    if not model.exists():
        sufo_core.save_model(study.folder, model, task=task)
    return study, task, model


def memory(data: Path, folder: Path, most: int) -> None:
    """With the model's first layer alone, for speed: the others add a fixed amount."""
    from transformers import AutoModel

    whole = saved(data, folder)[2]
    model = shutil.copytree(whole, folder / "first-layer", dirs_exist_ok=True)
    AutoModel.from_pretrained(whole, num_hidden_layers=1).save_pretrained(model)
    for count in (most // 10, most):
        _, megabytes = labelled(model, read(folder / "kidney-new.csv")["text"], count)
        print(f"SUFO, {count:,} reports: {megabytes:.0f} MB", flush=True)


def speed(data: Path, folder: Path) -> None:
    """In processor time. Ours reads the table and finds the passages; the peer is handed them."""
    from transformers import pipeline

    study, task, model = saved(data, folder)
    texts = read(folder / "kidney-new.csv")["text"]
    print(f"SUFO: {TIMED_REPORTS / labelled(model, texts, TIMED_REPORTS)[0]:.0f} a second")
    reader = study_labelling(study, Request([task])).predictors[0].load(0)[0].reader
    sample = np.resize(texts, TIMED_REPORTS).tolist()
    passages = [text for (text,) in map(reader.model_input, sample, reader.passages(sample, list))]
    stock = pipeline("text-classification", model=str(model), device="cpu")
    for size in (8, 32):
        started = time.process_time()
        stock(passages, batch_size=size, truncation=True, max_length=reader.max_tokens)
        rate = TIMED_REPORTS / (time.process_time() - started)
        print(f"The pipeline, in batches of {size}: {rate:.0f} a second")


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.prediction", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=["abstention", "speed", "memory"])
    parser.add_argument("--accuracy", type=float, default=DEFAULT_ACCURACY)
    parser.add_argument("--reports", type=int, default=100_000)
    parser.add_argument(
        "--tasks", nargs="+", metavar="ORGAN.TASK", help="one or more of each organ"
    )
    given = parser.parse_args()
    for organ, tasks in TASKS.items():
        tasks[:] = [
            task for task in tasks if f"{organ}.{task}" in (given.tasks or [f"{organ}.{task}"])
        ]
    given.folder.mkdir(parents=True, exist_ok=True)
    if "abstention" in given.only:
        scores = abstention(given.data, given.folder, given.accuracy)
        print(
            scores.round(3).to_string(index=False),
            scores.mean(numeric_only=True).round(3),
            sep="\n",
        )
    if "speed" in given.only:
        speed(given.data, given.folder)
    if "memory" in given.only:
        memory(given.data, given.folder, given.reports)
