"""A whole `sufo run` beside the Trainer, on the same tokens, batch and epochs.

Each side is a fresh process. Only ours also pays for reading the table, for the analyses and their
control, and for the baselines.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.studies import PLAIN_TRAINING, PROSTATE_TASKS, write_study
from benchmarks.timing import report, seconds
from sufo_core.corpus.labels import label_indices
from sufo_core.reading.passages import model_input
from sufo_core.stats.scores import confusion, macro_f1
from sufo_core.study.reader import Run, Study

SMALL_MODEL, PAPER_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
ONE_TASK = {"task": PROSTATE_TASKS["seminal_vesicle_invasion"]}
AVX2_ALONE = dict.fromkeys(["ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"], "AVX2") | {
    "ATEN_CPU_CAPABILITY": "avx2"
}
PAPER_REPORTS, PAPER_EPOCHS, PAPER_WORDS = 2907, 25, 330
STUDY_REPORTS = 200
FULL_LENGTH = {"max_tokens": 512, "read": "start"}  # Passages would seldom fill the budget.
# A run in this process changes it, and the peer is to have its own defaults.
ENVIRONMENT = dict(os.environ)


def timed_python(*arguments: object, **variables: str) -> float:
    def call() -> None:
        command, environment = [sys.executable, *arguments], ENVIRONMENT | variables
        done = subprocess.run(command, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-2000:]

    return seconds(call, 1)


class Contest:
    """Our study is run at once, and the Trainer then repeats its runs in one process."""

    def __init__(
        self,
        folder: Path,
        table: pd.DataFrame,
        model: str,
        device: str,
        tasks: dict = ONE_TASK,
        avx2: bool = False,
        **training,
    ):
        from transformers import AutoModel

        AutoModel.from_pretrained(model)  # So no side waits for a download.
        table.to_csv(folder / "reports.csv", index=False)
        training = PLAIN_TRAINING | training
        file = write_study(folder / "study.toml", "reports.csv", tasks, model, **training)
        self.folder, self.model, self.variables = folder, model, AVX2_ALONE if avx2 else {}
        command = "-m", "sufo_core", "run", file, "--out", folder / "study", "--device", device
        self.seconds = timed_python(*command, **self.variables)
        self.study = Study(folder / "study")
        self.runs = self.study.runs()
        self.score = np.mean([self._score(run, self._of(run, "predicted")) for run in self.runs])

    def trainer(self, *, tuned: bool) -> dict:
        """`tuned` gives it our precision, and our choice to drop no attention weights."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            jobs = Path(scratch, "jobs.json")
            jobs.write_text(json.dumps([self._job(run, tuned) for run in self.runs]))
            took = timed_python("-m", "benchmarks.trainer", jobs, **self.variables)
            results = json.loads(Path(scratch, "results.json").read_text())
        scores = []
        for run, result in zip(self.runs, results, strict=True):
            best = max(result["predictions"], key=partial(self._score, run, splits=["validation"]))
            scores.append(self._score(run, best))
        return results[0] | {"seconds": took, "score": np.mean(scores)}

    def _job(self, run: Run, tuned: bool) -> dict:
        from sufo_core.training.matmul import has_bfloat16

        study, settings = self.study, self.study.settings.training
        return {
            "source": self.model,
            "texts": [
                model_input(study.reports.at[one, "text"], study.passages(run.id.task, one))[0]
                for one in run.predictions["report_id"]
            ],
            "labels": self._of(run, "label").tolist(),
            "train": np.flatnonzero(run.is_train).tolist(),
            "device": run.record.device,
            "changes": {"attention_probs_dropout_prob": 0.0} if tuned else {},
            "arguments": {
                "num_train_epochs": settings.epochs,
                "per_device_train_batch_size": settings.batch_size,
                "learning_rate": run.record.learning_rate,
                "weight_decay": settings.weight_decay,
                "warmup_steps": settings.warmup,
                "seed": run.id.seed,
                "bf16": tuned and not self.variables and has_bfloat16(run.record.device),
            },
        }

    def _of(self, run: Run, column: str) -> np.ndarray:
        return label_indices(run.predictions[column], self.study.label_names(run.id.task))

    def _score(self, run: Run, predicted, splits=("validation", "test")) -> float:
        rows, labels = run.predictions["split"].isin(splits).to_numpy(), self._of(run, "label")
        return float(macro_f1(confusion(labels[rows], np.array(predicted)[rows], labels.max() + 1)))


def compare(name: str, table: pd.DataFrame, model=SMALL_MODEL, device="cpu", **settings) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours = Contest(Path(scratch), table, model, device, **settings)
        print(f"{name}: ours took {ours.seconds:.0f} s", flush=True)
        peer = ours.trainer(tuned=True)
    report(f"{name}: tuned Trainer", ours.seconds, peer["seconds"])
    print(f"  held-out macro-F1: ours {ours.score:.3f}, its {peer['score']:.3f}", flush=True)


def runs(table: pd.DataFrame) -> None:
    from sufo_core.training.matmul import HAS_AVX512

    if HAS_AVX512:
        compare("A run, with AVX-512", table, max_tokens=128)
    compare("A run, with AVX2 alone", table, avx2=True, max_tokens=128)


def study(table: pd.DataFrame) -> None:
    table = table.sample(STUDY_REPORTS, random_state=0)
    compare("4 tasks × 5 folds", table, tasks=PROSTATE_TASKS, folds=5, epochs=3, max_tokens=48)


def excerpts(table: pd.DataFrame) -> pd.DataFrame:
    """Of the reports, in the paper's number and length."""
    rng, long = np.random.default_rng(0), table[table["text"].str.count(r"\S+") > PAPER_WORDS]
    drawn = long.dropna().sample(PAPER_REPORTS, replace=True, random_state=0)
    texts = [
        " ".join(words[(start := rng.integers(len(words) - PAPER_WORDS)) : start + PAPER_WORDS])
        for words in drawn["text"].str.split()
    ]
    return drawn.assign(text=texts, report_id=range(PAPER_REPORTS))


def paper_size(table: pd.DataFrame, model: str) -> None:
    """For a GPU."""
    compare("The paper's size", excerpts(table), model, "auto", epochs=PAPER_EPOCHS, **FULL_LENGTH)


def disk(table: pd.DataFrame, model: str) -> None:
    """Sizes do not depend on the tokens read, so one short epoch is trained and scaled up."""

    def size(folder: Path) -> int:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    with tempfile.TemporaryDirectory() as scratch:
        short = {"epochs": 1, "max_tokens": 16, "batch_size": 64}
        ours = Contest(Path(scratch), excerpts(table), model, "auto", **short)
        peer = ours.trainer(tuned=True)
        # A run's own folder holds epoch 0 too.
        whole = size(ours.study.folder) + size(ours.runs[0].folder) * (PAPER_EPOCHS - 1) / 2
        for kind, more in {"default": peer["optimizer_bytes"], "weights-only": 0}.items():
            theirs = PAPER_EPOCHS * (peer["weights_bytes"] + more)
            report(f"Disk, beside {kind} checkpoints", whole / 1e9, theirs / 1e9, "GB")
