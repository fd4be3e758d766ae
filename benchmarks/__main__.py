"""Times each step of SUFO beside its best alternative, for docs/contributor/speed.md."""

from argparse import ArgumentParser
from pathlib import Path

import pandas as pd

import sufo_core
from benchmarks import analysis, first_queue, interface, training

ON_ANY_MACHINE = ["runs", "study", "queue", "disk", "analyses", "pages", "commands"]

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("folder", type=Path, help="for the data and studies, which are used again")
parser.add_argument(
    "--only", nargs="+", choices=[*ON_ANY_MACHINE, "paper"], default=ON_ANY_MACHINE, help="parts"
)
parser.add_argument("--model", default=training.PAPER_MODEL, help="of `disk` and `paper`")
parser.add_argument("--table", type=Path, help="of `queue`: report_id, text and t_stage")
given = parser.parse_args()
folder = given.folder.resolve()


def reports() -> pd.DataFrame:
    table = folder / "tcga-prad" / "reports.csv"
    if not table.exists():
        sufo_core.fetch("tcga-prad", table.parent)
    return pd.read_csv(table, dtype=str)


parts = {
    "runs": lambda: training.runs(reports()),
    "study": lambda: training.study(reports()),
    "queue": lambda: first_queue.compare(given.table),
    "paper": lambda: training.paper_size(reports(), given.model),
    "disk": lambda: training.disk(reports(), given.model),
    "analyses": analysis.analyses,
    "pages": lambda: interface.pages(folder),
    "commands": lambda: interface.commands(folder),
}
for name in given.only:
    parts[name]()
