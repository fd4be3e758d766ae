"""Three cross-encoders and their ensemble on SICK and on BIOSSES, with the layer-wise analyses.

python -m benchmarks.similarity SICK.csv BIOSSES.csv FOLDER [SOURCE SOURCE SOURCE]
"""

import shutil
import sys
from pathlib import Path

import tomli_w

import sufo_core
from benchmarks.studies import PLAIN_TRAINING

MODELS = {
    "MiniLM-L3": "sentence-transformers/paraphrase-MiniLM-L3-v2",
    "MiniLM-L6": "sentence-transformers/all-MiniLM-L6-v2",
    "MiniLM-L12": "sentence-transformers/all-MiniLM-L12-v2",
}
STUDIES = {
    "sick": ({"split": "split"}, {"epochs": 3, "batch_size": 32}),
    "biosses": ({}, {"epochs": 5, "folds": 5}),
}


def write_studies(tables: list[Path], folder: Path, sources: list[str]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    models = {name: {"source": source} for name, source in zip(MODELS, sources, strict=True)}
    for table, (name, (splitting, training)) in zip(tables, STUDIES.items(), strict=True):
        shutil.copy(table, folder / f"{name}.csv")
        data = {"path": f"{name}.csv", "id": "id", "text": ["sentence_a", "sentence_b"]} | splitting
        study = {"data": data, "tasks": {name: {"score": "score"}}, "models": models}
        (folder / f"{name}.toml").write_text(
            tomli_w.dumps(study | {"training": PLAIN_TRAINING | training})
        )
    return [folder / f"{name}.toml" for name in STUDIES]


if __name__ == "__main__":
    *tables, folder = map(Path, sys.argv[1:4])
    for study_file in write_studies(tables, folder, sys.argv[4:] or list(MODELS.values())):
        study = sufo_core.run(study_file, study_file.with_suffix(""))
        for table in ("similarity", "best_decoding", "least_depth", "best_rsa"):
            print(sufo_core.show(study, table).round(3).to_string(index=False), end="\n\n")
        loss = sufo_core.show(study, "surface_features")
        print(loss[loss["gold"] == "all"].round(3).to_string(index=False), end="\n\n")
