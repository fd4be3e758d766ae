"""One whole `sufo run` beside the Hugging Face Trainer, on the same tokens, batch and epochs.

The peer saves a checkpoint an epoch and reloads each to extract every layer's features. It gets
dynamic padding, length-sorted extraction and our dropout; only our side pays for the analyses.

python -m benchmarks.training FOLDER
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import torch
import transformers as hf

import sufo_core
from benchmarks.timing import report, seconds
from sufo_core.corpus.passages import model_input
from sufo_core.study.reader import Study

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS = 2
STUDY_FILE = """
data = {{ path = "reports.csv", id = "report_id", text = "text" }}
tasks.task = {{ label = "seminal_vesicle_invasion", focus = {focus} }}
models.model = {{ source = "{model}" }}
training = {{ epochs = {epochs}, max_tokens = {tokens} }}
"""


def peer(study: Study, folder: Path) -> None:
    reports, names = study.runs()[0].predictions, study.label_names("task")
    tokenizer = hf.AutoTokenizer.from_pretrained(MODEL)
    texts = [
        model_input(study.reports.at[one, "text"], study.passages("task", one))[0]
        for one in reports["report_id"]
    ]
    rows = [
        dict(tokenizer(text, truncation=True)) | {"label": names.index(label)}
        for text, label in zip(texts, reports["label"], strict=True)
    ]
    collate, load = hf.DataCollatorWithPadding(tokenizer), hf.AutoModelForSequenceClassification
    hf.Trainer(
        load.from_pretrained(MODEL, num_labels=len(names), attention_probs_dropout_prob=0.0),
        hf.TrainingArguments(
            folder,
            num_train_epochs=EPOCHS,
            per_device_train_batch_size=8,
            learning_rate=1e-4,
            save_strategy="epoch",
            save_only_model=True,
            disable_tqdm=True,
            use_cpu=True,
        ),
        data_collator=collate,
        train_dataset=[rows[index] for index in reports.query("split == 'train'").index],
    ).train()
    rows.sort(key=lambda row: len(row["input_ids"]))
    for epoch, source in enumerate([MODEL, *sorted(folder.glob("checkpoint-*"))]):
        model, features = load.from_pretrained(source, num_labels=len(names)).eval(), []
        with torch.inference_mode():
            for start in range(0, len(rows), 8):
                states = model(**collate(rows[start : start + 8]), output_hidden_states=True)
                features.append(torch.stack([state[:, 0] for state in states.hidden_states[1:]]))
        torch.save(torch.cat(features, dim=1), folder / f"features-{epoch}")


def compare(table: pd.DataFrame, tokens: int, focus: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.to_csv(folder / "reports.csv", index=False)
        study_file, out = folder / "study.toml", folder / "study"
        study_file.write_text(
            STUDY_FILE.format(model=MODEL, epochs=EPOCHS, tokens=tokens, focus=focus)
        )
        ours = seconds(lambda: sufo_core.run(study_file, out, device="cpu", progress=False), 1)
        theirs = seconds(lambda: peer(Study(out), folder / "peer"), 1)
        report(f"One run, {len(table)} reports, {tokens} tokens, {EPOCHS} epochs", ours, theirs)


if __name__ == "__main__":
    study_file = sufo_core.fetch("tcga-prad", sys.argv[1])
    reports = pd.read_csv(study_file.with_name("reports.csv"), dtype=str)
    # Neither side's time holds the download or the imports.
    hf.AutoModel.from_pretrained(MODEL), hf.Trainer
    compare(reports, 128, ["seminal", "T3b"])
    compare(reports.sample(120, random_state=0), 512, [])
