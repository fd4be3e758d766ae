"""How many reports are read to find 80% of planted wrong labels, in each order of reading.

Trained runs are kept in FOLDER, so a change of the ranking needs no training.

python -m benchmarks.queue PROSTATE.csv ABSTRACTS.csv FOLDER
"""

import math
import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers as hf
from cleanlab.rank import get_label_quality_scores
from scipy import stats
from sklearn.preprocessing import StandardScaler

import sufo_core
from benchmarks.planting import REPORTED_SEEDS, Planting, out_of_fold, plantings, tfidf
from benchmarks.studies import PROSTATE_TASKS, arguments, write_study
from sufo_core.corpus.datasets import synthetic_prostate
from sufo_core.corpus.labels import label_indices
from sufo_core.reading.passages import model_input
from sufo_core.study.reader import Study

FOUND, TOP = 0.8, 0.15
CHUNK_TOKENS = 256
OURS, WORDS, EMBEDDINGS, PASSAGES = (
    "queue",
    "cleanlab words",
    "cleanlab frozen",
    "cleanlab passages",
)


def reads(suspicion: np.ndarray, is_flipped: np.ndarray) -> float:
    """Ties are read in random order."""
    rng, wanted = np.random.default_rng(0), math.ceil(FOUND * is_flipped.sum())
    orders = (np.lexsort((rng.random(len(suspicion)), -suspicion)) for _ in range(200))
    return np.mean([np.flatnonzero(is_flipped[order])[wanted - 1] + 1 for order in orders])


def embeddings(texts: pd.Series, source: str, kept: Path) -> np.ndarray:
    """The frozen model's mean token, over the whole text in chunks."""
    if not kept.exists():
        tokenizer = hf.AutoTokenizer.from_pretrained(source)
        model, means = hf.AutoModel.from_pretrained(source, dtype="float32").eval(), []
        cutting = {"max_length": CHUNK_TOKENS, "truncation": True, "padding": True}
        for text in texts:
            batch = tokenizer(text, return_overflowing_tokens=True, return_tensors="pt", **cutting)
            del batch["overflow_to_sample_mapping"]
            with torch.inference_mode():
                means.append(model(**batch)[0][batch["attention_mask"].bool()].mean(dim=0))
        np.save(kept, torch.stack(means).numpy())
    return StandardScaler().fit_transform(np.load(kept))


def measure(planting: Planting, source: str) -> dict[str, float]:
    task, path = planting.task, planting.study_file
    study = Study(sufo_core.run(path, path.with_suffix(""), progress=False))
    (run,) = study.runs()
    ids, labels = run.predictions["report_id"], run.predictions["label"]
    indices, texts = label_indices(labels, study.label_names(task)), study.reports.loc[ids, "text"]
    read = [model_input(text, study.passages(task, one))[0] for one, text in texts.items()]

    def cleanlab(features: object, inverse_penalty: float = 10) -> np.ndarray:
        return -get_label_quality_scores(indices, out_of_fold(features, indices, inverse_penalty))

    # Whoever reads on past the end of the queue goes by the table of evidence.
    ranked = (sufo_core.show(study.folder, name)["report_id"] for name in ("queue", "evidence"))
    last = run.logits()[-1]
    orders = {
        OURS: -pd.Index(pd.concat(ranked).unique()).get_indexer(ids),
        WORDS: cleanlab(tfidf(texts)),
        EMBEDDINGS: cleanlab(embeddings(texts, source, path.with_name(f"{task}.npy")), 0.01),
        PASSAGES: cleanlab(tfidf(read)),
        "rectangles": (run.placed["status"] != "inside").to_numpy(float),
        "last loss": np.logaddexp.reduce(last, axis=1) - last[np.arange(len(ids)), indices],
        "chance": np.zeros(len(ids)),
    }
    is_flipped = ids.isin(planting.flipped).to_numpy()
    found = {name: reads(order, is_flipped) for name, order in orders.items()}
    return found | {"perfect": reads(is_flipped.astype(float), is_flipped)}


def with_interval(values: pd.Series, back: object = float, digits: int = 0) -> str:
    reach = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    mean, low, high = (back(values.mean() + side * reach) for side in (0, -1, 1))
    return f"{mean:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def report_planted(table: pd.DataFrame) -> None:
    print(table.round().to_string(), end="\n\n")
    print(table.groupby("task", sort=False).agg(with_interval).T.to_string(), end="\n\n")
    prostate = table.loc[list(PROSTATE_TASKS)]
    # The peer that does better on each task.
    better = prostate.groupby("task")[[WORDS, EMBEDDINGS]].transform("mean").idxmin(axis=1)
    peer = prostate[WORDS].where(better == WORDS, prostate[EMBEDDINGS])
    for name, other in {"cleanlab on the whole text": peer, PASSAGES: prostate[PASSAGES]}.items():
        ratio = with_interval(np.log(prostate[OURS] / other), math.exp, 2)
        print(f"Against {name}, geometric mean on prostate: {ratio}")
    print("Mean reads on all tasks:", table[[OURS, PASSAGES]].mean().round(1).to_dict(), end="\n\n")


def report_kinds(folder: Path, model: str) -> None:
    """On synthetic reports: the share of each kind in the top of the queue, and hinted rightly."""
    bundled = files("sufo_core.corpus.datasets") / "synthetic-prostate.toml"
    tasks = tomllib.loads(bundled.read_text("utf-8"))["tasks"]
    tasks = {name: {"label": name, "focus": task["focus"]} for name, task in tasks.items()}
    parts = []
    for seed in REPORTED_SEEDS:
        table, path = synthetic_prostate.generate(seed=seed), folder / f"synthetic{seed}.toml"
        table.to_csv(path.with_suffix(".csv"), index=False)
        write_study(path, f"synthetic{seed}.csv", tasks, model, seeds=[seed])
        queue = sufo_core.show(sufo_core.run(path, path.with_suffix(""), progress=False), "queue")
        for task, own in queue.groupby("task"):
            kinds = table.set_index("report_id")[f"{task}_kind"].rename("kind").to_frame()
            joined = kinds[kinds["kind"] != ""].join(own.set_index("report_id"))
            parts.append(joined.assign(in_top=joined["rank"] <= TOP * len(table)))
    planted = pd.concat(parts).assign(hinted=lambda own: own["hint"] == own["kind"])
    print(planted.groupby("kind")[["in_top", "hinted"]].agg(["mean", "size"]).round(2))


if __name__ == "__main__":
    given = arguments("prostate", "abstracts")
    local = given.folder / given.model
    found = {
        (one.task, one.flip, one.seed): measure(one, str(local) if local.is_dir() else given.model)
        for one in list(plantings(given.prostate, given.abstracts, given.folder, given.model))
        if one.seed in REPORTED_SEEDS
    }
    report_planted(pd.DataFrame(found).T.rename_axis(["task", "flip", "seed"]))
    report_kinds(given.folder, given.model)
