"""Three language models' published answers on the pan-cancer reports, beside the linear baselines.

The last row maps Mistral's sub-stages, such as IIB, to their stages. With --train, MiniLM and a
decoder are fine-tuned for the cancer type too, and the reports on which every model differs from
the label are listed in the queue's order.

python -m benchmarks.answers DATA FOLDER [--train]   # DATA holds tcga_pancancer/reports.csv
"""

import time
from argparse import ArgumentParser
from pathlib import Path

import pandas as pd
import tomli_w

import sufo_core
from benchmarks.reading import MINILM
from sufo_core.config.models import L1_NGRAMS
from sufo_core.study.reader import Study

MODELS = {"GPT-4o": "gpt_4o", "GPT-4o mini": "gpt_4o_mini", "Mistral Large": "mistral_large"}
TRAINED = {"MiniLM": {"source": MINILM}, "DistilGPT2": {"source": "distilbert/distilgpt2"}}
SUB_STAGES = {
    f"Stage {stage}{part}": f"Stage {stage}"
    for stage in ("I", "II", "III", "IV")
    for part in ("A", "A1", "A2", "B", "B1", "B2", "C", "C1", "C2")
}
SHOWN = ["task", "model", "test_reports", "accuracy", "macro_f1", "ci_low", "ci_high", "unanswered"]


def settings(table: Path, *, train: bool) -> dict:
    tasks = ["cancer_type"] if train else ["cancer_type", "stage"]
    models = {
        name: {"predictions": {task: f"{task}_{column}" for task in tasks}}
        for name, column in MODELS.items()
    }
    mapped = {"Mistral Large, mapped": models["Mistral Large"] | {"merge": {"stage": SUB_STAGES}}}
    data = {"path": str(table), "id": "report_id", "text": "text", "split": "split"}
    return {
        "data": data | {"keep": ["site"]},
        "tasks": {task: {"label": task} for task in tasks},
        "models": models | (TRAINED if train else mapped),
        "training": {"max_tokens": 64},  # Half the default, so that a CPU trains the decoder.
    }


def all_differ(study: Study) -> pd.DataFrame:
    """The test reports that no model gives their label, the most suspect first."""
    (baseline,) = study.baselines
    found = study.comparison(baseline.key).set_index("report_id")[["label", L1_NGRAMS]]
    for run in study.runs():
        found[run.id.model] = run.predictions.set_index("report_id")["predicted"]
    for model, answers in study.answers(baseline.task).items():
        found[model] = answers["predicted"]
    differing = found[found.iloc[:, 1:].ne(found["label"], axis=0).all(axis=1)]
    order = sufo_core.show(study.folder, "evidence")[["report_id", "suspicion"]]
    return order.join(differing, on="report_id", how="inner")


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.answers", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    table = given.data.resolve() / "tcga_pancancer" / "reports.csv"
    study_file = given.folder / ("trained.toml" if given.train else "answers.toml")
    study_file.write_text(tomli_w.dumps(settings(table, train=given.train)), "utf-8")
    started = time.perf_counter()
    folder = sufo_core.run(study_file, study_file.with_suffix(""), progress=False)
    print(f"The run took {time.perf_counter() - started:.0f} s")
    print(sufo_core.show(folder, "summary")[SHOWN].round(3).to_string(index=False))
    if given.train:
        print(all_differ(Study(folder)).round(2).to_string(index=False))
