"""Data sets that `sufo fetch` can write. Only this package knows about any one of them."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import pandas as pd

from sufo_core.corpus.datasets import synthetic_pairs, synthetic_prostate, tcga_prad
from sufo_core.errors import SufoError
from sufo_core.files import write_atomically

BUILDERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "tcga-prad": lambda folder: tcga_prad.build_table(*tcga_prad.download(folder / "source")),
    "synthetic-prostate": lambda _: synthetic_prostate.generate(),
    "synthetic-pairs": lambda _: synthetic_pairs.generate(),
}


def write_dataset(name: str, folder: Path) -> Path:
    """Write reports.csv and study.toml. Neither is overwritten once it has been edited."""
    if name not in BUILDERS:
        raise SufoError(f"No data set named {name!r}. There are: {', '.join(BUILDERS)}.")
    folder.mkdir(parents=True, exist_ok=True)
    table, study_file = folder / "reports.csv", folder / "study.toml"
    contents = BUILDERS[name](folder).to_csv(index=False, lineterminator="\n").encode()
    if table.exists() and table.read_bytes() != contents:
        raise SufoError(f"{table} exists and differs from {name}. Name another folder with --out.")
    write_atomically(table, contents)
    if not study_file.exists():
        write_atomically(study_file, (files(__package__) / f"{name}.toml").read_bytes())
    return study_file
