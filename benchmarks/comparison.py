"""Three models on two tasks of the TCGA reports, and the figures behind the paper's findings.

python -m benchmarks.comparison FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
import tomli_w

import sufo_core
from benchmarks.studies import PLAIN_TRAINING

STUDY_FILE = """
title = "Three encoders on TCGA prostatectomy reports"
data = { path = "reports.csv", id = "report_id", text = "text" }

[tasks.primary_gleason]
label = "primary_gleason"
exclude = ["2"]
focus = ["gleason", "primary pattern", "secondary pattern"]

[tasks.seminal_vesicle_invasion]
label = "seminal_vesicle_invasion"
focus = ["seminal", "T3b"]

[models]
bert-base = { source = "google-bert/bert-base-uncased", group = "masked words", seeds = [0] }
minilm-l3 = { source = "sentence-transformers/paraphrase-MiniLM-L3-v2", group = "sentence pairs" }
minilm-l6 = { source = "sentence-transformers/all-MiniLM-L6-v2", group = "sentence pairs" }
"""


def describe(study: Path) -> None:
    def table(name: str) -> pd.DataFrame:
        return sufo_core.show(study, name)

    def mean(rows: pd.DataFrame, value: str, across: str) -> None:
        print(rows.pivot_table(value, ["task", "model"], across).round(3).to_string(), end="\n\n")

    for name in ("summary", "ranking", "differences", "perplexity", "overlap"):
        print(table(name).round(3).to_string(index=False), end="\n\n")
    mean(table("rsa"), "pearson", "layer")
    mean(table("rsa"), "cka", "layer")
    mean(table("variance").query("component <= 3"), "cumulative", "component")
    components = table("component_probing")
    components["left_out"] = components.groupby("model")["k"].transform("max") - components["k"]
    mean(components.query("left_out <= 4"), "macro_f1", "left_out")
    probing = table("probing")
    is_last = probing["layer"] == probing.groupby("model")["layer"].transform("max")
    mean(probing[is_last], "macro_f1", "stage")
    mean(probing.query("stage == 'fine-tuned'"), "macro_f1", "layer")


if __name__ == "__main__":
    study_file = sufo_core.fetch("tcga-prad", sys.argv[1]).with_name("comparison.toml")
    training = PLAIN_TRAINING | {"folds": 3, "seeds": [0, 1, 2], "max_tokens": 96}
    study_file.write_text(STUDY_FILE + tomli_w.dumps({"training": training}))
    describe(sufo_core.run(study_file, study_file.with_suffix("")))
