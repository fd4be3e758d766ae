"""The queue against cleanlab: reads to find 80% of planted wrong labels, length, and accusations.

Studies and the peers' probabilities are kept in FOLDER, so a change of the ranking costs little.

python -m benchmarks.queue DATA FOLDER
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from scipy.stats import gmean
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from benchmarks.planting import (
    MODEL,
    REPORTED,
    TABLES,
    TUNING,
    Task,
    flip,
    load_task,
    reads,
    study_of,
)
from sufo_core.queue.entries import task_order
from sufo_core.queue.evidence import task_evidence
from sufo_core.reading.focus import TOKEN
from sufo_core.reading.linear import fit_l1
from sufo_core.reading.ngrams import Vocabulary
from sufo_core.study.reader import Study

GOOD_F1 = 0.8
CHUNK_TOKENS, NOISE_REPORTS = 256, 300
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
SCORES = ("self_confidence", "normalized_margin")


def kept(path: Path, work_out: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        np.save(path, work_out())
    return np.load(path)


def from_ngrams(task: Task, labels: np.ndarray) -> np.ndarray:
    texts, found = task.table["text"].tolist(), np.zeros((len(labels), len(task.names)))
    presence = Vocabulary.learn(texts).presence(texts)
    for train, held in FOLDS.split(labels, labels):
        model = fit_l1(presence[train], labels[train], len(task.names))
        found[held] = model.probabilities(presence[held])
    return found


def from_features(features: object, labels: np.ndarray, inverse_penalty: float) -> np.ndarray:
    classifier = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=1000)
    return cross_val_predict(classifier, features, labels, cv=FOLDS, method="predict_proba")


def tfidf(texts: pd.Series) -> object:
    counting = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True, min_df=3)
    return counting.fit_transform(texts)


def embeddings(texts: pd.Series) -> np.ndarray:
    """The frozen model's mean token, over the whole text in chunks."""
    import torch
    import transformers as hf

    tokenizer, means = hf.AutoTokenizer.from_pretrained(MODEL), []
    model = hf.AutoModel.from_pretrained(MODEL, dtype="bfloat16").eval()
    cutting = {"max_length": CHUNK_TOKENS, "truncation": True, "padding": True}
    for text in texts:
        batch = tokenizer(text, return_overflowing_tokens=True, return_tensors="pt", **cutting)
        del batch["overflow_to_sample_mapping"]
        with torch.inference_mode():
            means.append(model(**batch)[0][batch["attention_mask"].bool()].float().mean(dim=0))
    return StandardScaler().fit_transform(torch.stack(means).numpy())


def cleanlab_orders(
    task: Task, labels: np.ndarray, folder: Path, given: Namespace
) -> dict[str, np.ndarray]:
    texts = task.table["text"]
    peers = {
        "n-grams": lambda: from_ngrams(task, labels),
        "TF-IDF": lambda: from_features(tfidf(texts), labels, 10),
    }
    if task.name.split(".")[0] in given.embed:
        frozen = kept(folder.parent / "embeddings.npy", lambda: embeddings(texts))
        peers["frozen"] = lambda: from_features(frozen, labels, 0.01)
    return {
        f"{name}, {score}": np.argsort(
            get_label_quality_scores(labels, kept(folder / f"{name}.npy", peer), method=score)
        )
        for name, peer in peers.items()
        for score in SCORES
    }


def ours(task: Task, study: Study) -> pd.DataFrame:
    """The queue's entries and evidence in the order of reading, by row of the task's table."""
    evidence = task_evidence(study, task.column).table[["likeliest_label", "suspicion"]]
    entries = task_order(study, task.column).join(evidence)
    return entries.set_axis(pd.Index(task.table["report_id"]).get_indexer(entries.index))


def real_errors(task: Task, entries: pd.DataFrame, labels: np.ndarray, folder: Path) -> np.ndarray:
    """The unflipped reports for which the queue and cleanlab's n-grams give one other label."""
    peer = np.array(task.names)[np.load(folder / "n-grams.npy").argmax(axis=1)]
    return (entries["suggested_label"].sort_index() == peer).to_numpy() & (labels == task.labels)


def measure(task: Task, entries: pd.DataFrame, labels: np.ndarray) -> dict[str, float]:
    true = np.array(task.names)[task.labels][entries.index]
    is_flipped, is_queued = (labels != task.labels)[entries.index], entries["rank"].notna()
    suggested = entries["suggested_label"][is_flipped]
    return {
        "macro_f1": f1_score(true, entries["likeliest_label"], average="macro"),
        "queued": is_queued.mean(),
        "held": is_queued[is_flipped].mean(),
        "expected": entries["suspicion"][is_queued].sum(),
        "flips": is_queued[is_flipped].sum(),
        "suggested": (suggested != "").sum(),
        "rightly": (suggested == true[is_flipped]).sum(),
    }


def compare(task: Task, seeds: list[int], given: Namespace, *, train: bool) -> dict[str, object]:
    counts, others, queues = [], [], []
    for seed in seeds:
        labels, folder = flip(task, seed), given.folder / task.name / str(seed)
        entries = ours(task, study_of(task, labels, folder, train=train))
        is_flipped, orders = labels != task.labels, cleanlab_orders(task, labels, folder, given)
        orders |= {"queue": entries.index.to_numpy(), "perfect": np.argsort(~is_flipped)}
        counts.append({name: reads(order, is_flipped) for name, order in orders.items()})
        is_real = real_errors(task, entries, labels, folder)
        others.append(
            {name: reads(order[~is_real[order]], is_flipped) for name, order in orders.items()}
        )
        queues.append(measure(task, entries, labels) | {"real": is_real.sum()})
    every, aside = (pd.DataFrame(own).agg(gmean) for own in (counts, others))
    peers = every.index.drop(["queue", "perfect"])
    return {
        "half": "tuning" if task.name in TUNING else "reported",
        "reads": every["queue"],
        "cleanlab": every[peers].min(),
        "on": every[peers].idxmin().split(",")[0],
        "perfect": every["perfect"],
        "ratio": every["queue"] / every[peers].min(),
        "reads_aside": aside["queue"],
        "cleanlab_aside": aside[peers].min(),
        "ratio_aside": aside["queue"] / aside[peers].min(),
    } | pd.DataFrame(queues).mean().to_dict()


def report(title: str, rows: dict[str, dict[str, object]]) -> None:
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.round(2).to_string()}\n")
    halves = {"all": table} | dict(list(table.groupby("half")))
    means = ["reads", "cleanlab", "perfect", "ratio", "reads_aside", "ratio_aside"]
    summary = {
        name: own[means].agg(gmean).to_dict()
        | {
            "worst ratio": own["ratio"].max(),
            "queued": own["queued"].mean(),
            "longest": own["queued"].max(),
            "least held": own["held"][own["macro_f1"] >= GOOD_F1].min(),
            "rightly": own["rightly"].sum() / own["suggested"].sum(),
        }
        for name, own in halves.items()
    }
    print(pd.DataFrame(summary).T.round(3).to_string(), flush=True)


def accused_of_nothing(task: Task, folder: Path, *, train: bool) -> str:
    """Real texts whose labels are shuffled, so that they say nothing of them."""
    rows = np.sort(np.random.default_rng(0).permutation(len(task.labels))[:NOISE_REPORTS])
    few = replace(task, table=task.table.iloc[rows], labels=task.labels[rows])
    labels = np.random.default_rng(1).permutation(few.labels)
    entries = ours(few, study_of(few, labels, folder, train=train))
    accused, queued = (entries["suggested_label"] != "").sum(), entries["rank"].notna().sum()
    return f"{task.name}, shuffled{', trained' * train}: {accused} accused, {queued} queued"


def arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="*", default=TUNING + REPORTED)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1], help="of the flips")
    parser.add_argument("--train", nargs="*", default=TUNING + REPORTED, help="on the first seed")
    parser.add_argument("--embed", nargs="*", default=list(TABLES), help="tables, for cleanlab")
    parser.add_argument("--shuffle", nargs="*", default=TUNING + REPORTED, help="tasks")
    return parser.parse_args()


if __name__ == "__main__":
    given = arguments()
    for title, names, seeds, train in (
        ("Before any run has ended", given.tasks, given.seeds, False),
        ("The first seed of the trained tasks, before", given.train, given.seeds[:1], False),
        ("The same, with one fine-tuned run", given.train, given.seeds[:1], True),
    ):
        tasks = (load_task(given.data, name) for name in names)
        if rows := {task.name: compare(task, seeds, given, train=train) for task in tasks}:
            report(title, rows)
    for place, name in enumerate(given.shuffle):
        task, train = load_task(given.data, name), bool(given.train) and not place
        print(accused_of_nothing(task, given.folder / name / "shuffled", train=train), flush=True)
