"""A whole `sufo run` beside the Trainer, on the same tokens, batch and epochs.

Each side is a fresh process. Only ours also pays for reading the table, for the analyses and their
control, and for the baselines.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.studies import PLAIN_TRAINING, PROSTATE_TASKS, write_study
from benchmarks.timing import report, seconds
from sufo_core.corpus.labels import label_indices
from sufo_core.reading.passages import model_input
from sufo_core.stats.scores import confusion, macro_f1
from sufo_core.study.reader import Study

SMALL_MODEL, PAPER_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
TASK = PROSTATE_TASKS["seminal_vesicle_invasion"]
PAPER_REPORTS, PAPER_EPOCHS, PAPER_WORDS = 2907, 25, 330
FULL_LENGTH = {"max_tokens": 512, "read": "start"}  # Passages would seldom fill the budget.
# A run in this process changes it, and the peer is to have its own defaults.
ENVIRONMENT = dict(os.environ)


def timed_python(*arguments: object) -> float:
    def call() -> None:
        done = subprocess.run([sys.executable, *arguments], env=ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-2000:]

    return seconds(call, 1)


class Contest:
    """Our run is made at once, and the Trainer then repeats it."""

    def __init__(self, folder: Path, table: pd.DataFrame, model: str, device: str, **training):
        from transformers import AutoModel

        self.config = AutoModel.from_pretrained(model).config  # So no side waits for a download.
        table.to_csv(folder / "reports.csv", index=False)
        training = PLAIN_TRAINING | training
        file = write_study(folder / "study.toml", "reports.csv", {"task": TASK}, model, **training)
        self.folder, self.model, out = folder, model, folder / "study"
        self.seconds = timed_python(
            "-m", "sufo_core", "run", file, "--out", out, "--device", device
        )
        self.study = Study(out)
        (self.run,) = self.study.runs()
        self.labels, self.predicted = (
            label_indices(self.run.predictions[side], self.study.label_names("task"))
            for side in ("label", "predicted")
        )

    def trainer(self, *, tuned: bool, epochs: int | None = None) -> dict:
        """`tuned` gives it our precision, and our choice to drop no attention weights."""
        from sufo_core.training.matmul import has_bfloat16

        study, run, settings = self.study, self.run, self.study.settings.training
        job = {
            "source": self.model,
            "texts": [
                model_input(study.reports.at[one, "text"], study.passages("task", one))[0]
                for one in run.predictions["report_id"]
            ],
            "labels": self.labels.tolist(),
            "train": np.flatnonzero(run.is_train).tolist(),
            "device": run.record.device,
            "changes": {"attention_probs_dropout_prob": 0.0} if tuned else {},
            "arguments": {
                "num_train_epochs": epochs or settings.epochs,
                "per_device_train_batch_size": settings.batch_size,
                "learning_rate": run.record.learning_rate,
                "weight_decay": settings.weight_decay,
                "warmup_steps": settings.warmup,
                "seed": run.id.seed,
                "bf16": tuned and has_bfloat16(run.record.device),
            },
        }
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            Path(scratch, "job.json").write_text(json.dumps(job))
            took = timed_python("-m", "benchmarks.trainer", Path(scratch, "job.json"))
            result = json.loads(Path(scratch, "result.json").read_text())
        best = max(result["predictions"], key=lambda own: self.score(own, ["validation"]))
        return result | {"seconds": took, "score": self.score(best)}

    def score(self, predicted, splits=("validation", "test")) -> float:
        rows = self.run.predictions["split"].isin(splits).to_numpy()
        counts = confusion(self.labels[rows], np.array(predicted)[rows], self.labels.max() + 1)
        return float(macro_f1(counts))

    def report_share_of_rate(self, lengths: list[int]) -> None:
        """How much of our time the matrix products alone would take, at the machine's best rate."""
        config, epochs = self.config, self.study.settings.training.epochs
        width, tokens = config.hidden_size, np.array(lengths, dtype=float)
        a_layer = 8 * width + 4 * config.intermediate_size + 4 * tokens
        # Of the last layer, only keys and values are needed.
        forward = tokens * width * ((config.num_hidden_layers - 1) * a_layer + 4 * width)
        training, reading = product_rates(self.run.record.device)
        least = 3 * epochs * forward[self.run.is_train].sum() / training
        least += (epochs + 2) * forward.sum() / reading
        rates = f"{training / 1e9:.0f} GFLOP/s in training and {reading / 1e9:.0f} for features"
        print(f"  {tokens.mean():.0f} tokens a report")
        print(f"  our run reaches {least / self.seconds:.0%} of the best product rate: {rates}")


def product_rates(device: str) -> tuple[float, float]:
    """Operations a second at the precisions of training and of features, by the faster routine."""
    import torch

    from sufo_core.training.matmul import has_bfloat16, linear

    size = 8192 if device == "cuda" else 2048

    def rate(dtype) -> float:
        matrix = torch.randn(size, size, device=device, dtype=dtype)
        times = [
            seconds(lambda own=own: [own(matrix, matrix, None) for _ in range(10)][-1][0, 0].item())
            for own in (linear, torch.nn.functional.linear)
        ]
        return 20 * size**3 / min(times)

    exact = torch.float16 if device == "cuda" else torch.float32
    return rate(torch.bfloat16 if has_bfloat16(device) else torch.float32), rate(exact)


def compare(table: pd.DataFrame, seeds: int, **training) -> None:
    name, times, scores = f"A run, {len(table)} reports, {training['max_tokens']} tokens", [], []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as scratch:
            ours = Contest(Path(scratch), table, SMALL_MODEL, "cpu", seeds=[seed], **training)
            peer = ours.trainer(tuned=True)
            times.append((ours.seconds, peer["seconds"]))
            scores.append((ours.score(ours.predicted), peer["score"]))
            if seed == 0:
                stock = ours.trainer(tuned=False)
                report(f"{name}: stock Trainer", ours.seconds, stock["seconds"])
                print(f"  its held-out macro-F1: {stock['score']:.3f}")
                ours.report_share_of_rate(peer["lengths"])
    report(f"{name}: tuned Trainer", *np.median(times, axis=0))
    print("  held-out macro-F1 by seed, ours and its:", *np.round(scores, 3).T, flush=True)


def runs(table: pd.DataFrame) -> None:
    compare(table, seeds=3, max_tokens=128)
    compare(table.sample(250, random_state=0), seeds=1, **FULL_LENGTH)


def excerpts(table: pd.DataFrame) -> pd.DataFrame:
    """Of the reports, in the paper's number and length."""
    rng, long = np.random.default_rng(0), table[table["text"].str.count(r"\S+") > PAPER_WORDS]
    drawn = long.dropna().sample(PAPER_REPORTS, replace=True, random_state=0)
    texts = [
        " ".join(words[(start := rng.integers(len(words) - PAPER_WORDS)) : start + PAPER_WORDS])
        for words in drawn["text"].str.split()
    ]
    return drawn.assign(text=texts, report_id=range(PAPER_REPORTS))


def paper_size(table: pd.DataFrame, model: str, peer_epochs: int) -> None:
    """For a GPU."""
    with tempfile.TemporaryDirectory() as scratch:
        ours = Contest(
            Path(scratch), excerpts(table), model, "auto", epochs=PAPER_EPOCHS, **FULL_LENGTH
        )
        record = ours.run.record
        print(f"The paper's size: {ours.seconds:.0f} s; the run, {record.status}: {record.seconds}")
        peer = ours.trainer(tuned=True, epochs=peer_epochs)
        untimed = (PAPER_EPOCHS - peer_epochs) * statistics.median(peer["epoch_seconds"][1:])
        report(f"  {peer_epochs} of its epochs timed", ours.seconds, peer["seconds"] + untimed)
        ours.report_share_of_rate(peer["lengths"])


def disk(table: pd.DataFrame, model: str) -> None:
    """Sizes do not depend on the tokens read, so one short epoch is trained and scaled up."""

    def size(folder: Path) -> int:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    with tempfile.TemporaryDirectory() as scratch:
        short = {"epochs": 1, "max_tokens": 16, "batch_size": 64}
        ours = Contest(Path(scratch), excerpts(table), model, "auto", **short)
        peer = ours.trainer(tuned=True)
        # A run's own folder holds epoch 0 too.
        whole = size(ours.study.folder) + size(ours.run.folder) * (PAPER_EPOCHS - 1) / 2
        for kind, more in {"default": peer["optimizer_bytes"], "weights-only": 0}.items():
            theirs = PAPER_EPOCHS * (peer["weights_bytes"] + more)
            report(f"Disk, beside {kind} checkpoints", whole / 1e9, theirs / 1e9, "GB")
