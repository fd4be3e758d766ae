"""The peer of a run: the Hugging Face Trainer, whose checkpoints are reloaded for features.

It has a process of its own, in which nothing of SUFO is imported.

python -m benchmarks.trainer JOBS.json
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from torch.utils.data import WeightedRandomSampler

REPORTS_A_PASS = {"cpu": 8, "cuda": 64}


class BalancedTrainer(hf.Trainer):
    """Draws rare labels as often as common ones, as the method asks."""

    def _get_train_sampler(self, *_):
        labels = np.array([row["label"] for row in self.train_dataset])
        return WeightedRandomSampler(1 / np.bincount(labels)[labels], len(labels))


def main(folder: Path, source, texts, labels, train, device, changes, arguments) -> dict:
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    ids = tokenizer(texts, truncation=True)["input_ids"]
    rows = [{"input_ids": own, "label": label} for own, label in zip(ids, labels, strict=True)]
    collate = hf.DataCollatorWithPadding(tokenizer)

    def load(source):
        kind = hf.AutoModelForSequenceClassification
        return kind.from_pretrained(source, num_labels=max(labels) + 1, **changes).to(device)

    hf.set_seed(arguments["seed"])
    saving = {"save_strategy": "epoch", "save_only_model": True, "logging_strategy": "no"}
    trainer = BalancedTrainer(
        load(source),
        hf.TrainingArguments(folder, use_cpu=device == "cpu", **saving, **arguments),
        data_collator=collate,
        train_dataset=[rows[row] for row in train],
    )
    trainer.train()

    order, size = np.argsort(list(map(len, ids))), REPORTS_A_PASS[device]
    batches = [
        collate([{"input_ids": ids[row]} for row in order[at : at + size]]).to(device)
        for at in range(0, len(rows), size)
    ]
    checkpoints = sorted(folder.glob("checkpoint-*"), key=lambda path: int(path.name[11:]))
    predictions = []
    # Features are read no more exactly than any of ours.
    half = torch.float16 if device == "cuda" else torch.bfloat16
    is_mixed = device == "cuda" or arguments["bf16"]
    for epoch, saved in enumerate([source, *checkpoints]):
        model, features, logits = load(saved).eval(), [], []
        with torch.inference_mode(), torch.autocast(device, half, is_mixed):
            for batch in batches:
                found = model(**batch, output_hidden_states=True)
                features.append(torch.stack([state[:, 0] for state in found.hidden_states[1:]]))
                logits.append(found.logits)
        torch.save(torch.cat(features, dim=1).cpu(), folder / f"features-{epoch}")
        predictions.append(torch.cat(logits).argmax(dim=1).cpu()[order.argsort()].tolist())

    moments = (own for state in trainer.optimizer.state.values() for own in state.values())
    return {
        "predictions": predictions[1:],
        "weights_bytes": (checkpoints[0] / "model.safetensors").stat().st_size,
        "optimizer_bytes": sum(moment.nbytes for moment in moments),
    }


if __name__ == "__main__":
    jobs, results = Path(sys.argv[1]), []
    for job in json.loads(jobs.read_text()):
        with tempfile.TemporaryDirectory(dir=jobs.parent) as scratch:
            results.append(main(Path(scratch), **job))
    jobs.with_name("results.json").write_text(json.dumps(results))
