"""Scores, rectangles and run times on the TCGA reports, with focus terms and plain fine-tuning.

python -m benchmarks.prostate FOLDER
"""

import shutil
import sys
from pathlib import Path

import tomli_w

import sufo_core
from benchmarks.studies import PLAIN_TRAINING

SECOND_MODEL = '[models.minilm-l3]\nsource = "sentence-transformers/paraphrase-MiniLM-L3-v2"\n\n'


def describe(study: Path) -> None:
    print(sufo_core.show(study, "summary").round(3).to_string(index=False))
    keys = ["task", "model", "fold", "label"]
    placed = sufo_core.show(study, "predictions").eval("outlier = status == 'outlier'")
    boxes = len(sufo_core.show(study, "rectangles"))
    print(f"\n{boxes} rectangles for {len(placed[keys].drop_duplicates())} labels of runs")
    placed["held_out"] = placed["split"] != "train"
    shares = placed.groupby(["held_out", *keys])["outlier"].mean()
    print("Share of a label's reports that are outliers, over folds:")
    by_label = shares.groupby(["task", "model", "label", "held_out"]).agg(["mean", "max"])
    print(by_label.unstack().round(2))
    print(sufo_core.show(study, "progress")[["task", "queued"]].to_string(index=False))
    seconds = sufo_core.show(study, "runs").groupby("model")["seconds"]
    print(seconds.agg(["min", "median", "max"]), end="\n\n")


def main(folder: Path) -> None:
    fetched = sufo_core.fetch("tcga-prad", folder)
    study_file = fetched.with_name("plain.toml")
    study_file.write_text(fetched.read_text() + tomli_w.dumps(PLAIN_TRAINING))
    describe(sufo_core.run(study_file, folder / "study"))

    text = study_file.read_text()
    first_task = text[: text.index("[tasks.secondary_gleason]")]
    rest = text[text.index("[models.") :].replace("[training]", SECOND_MODEL + "[training]")
    (folder / "two-models.toml").write_text(first_task + rest)
    # Starting from a copy spares the first model's runs.
    if not (folder / "two-models").exists():
        shutil.copytree(
            folder / "study", folder / "two-models", ignore=shutil.ignore_patterns("cache")
        )
    describe(sufo_core.run(folder / "two-models.toml", folder / "two-models"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
