"""The imbalance experiment on SICK, with the paper's inference recipe and two small models.

python -m benchmarks.imbalance SICK.csv FOLDER

The table needs the columns id, sentence_a, sentence_b, label and split.
"""

import sys
from pathlib import Path

import sufo_core

STUDY_FILE = """
title = "Imbalance on SICK"
data = {{ path = '{table}', id = "id", text = ["sentence_a", "sentence_b"], split = "split" }}
training = {{ recipe = "inference", seeds = [0] }}

[tasks.inference]
label = "label"

[tasks.inference.imbalance]
labels = ["contradiction", "entailment", "neutral"]
shares = [[34, 33, 33], [39, 53, 8], [67, 30, 3]]
whole = false

[models]
minilm-l3.source = "sentence-transformers/paraphrase-MiniLM-L3-v2"
minilm-l6.source = "sentence-transformers/all-MiniLM-L6-v2"
"""

if __name__ == "__main__":
    table, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text(STUDY_FILE.format(table=table.resolve()))
    study = sufo_core.run(folder / "study.toml", folder / "study")
    found = sufo_core.show(study, "imbalance")
    for value in ("accuracy", "reports"):
        print(found.pivot_table(value, ["variant", "model"], "label").round(2), end="\n\n")
    print(sufo_core.show(study, "differences").round(3).to_string(index=False))
