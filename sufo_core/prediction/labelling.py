"""Takes a table through the predictors, a part at a time, so that no text piles up in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from sufo_core.config.data import Data
from sufo_core.config.tasks import Task
from sufo_core.corpus.chunks import read_rows_in_chunks
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.rows import ReportRows
from sufo_core.hashing import digest
from sufo_core.prediction.predictor import Predictor
from sufo_core.reading.passages import GAP
from sufo_core.study.batches import ACCEPTED, KEPT
from sufo_core.tasks import SIMILARITY

# The most can tell 95% from 80%. A small batch gets fewer, or half of it would be read anyway.
SPOT_SHARE, FEWEST_SPOT_CHECKS, MOST_SPOT_CHECKS = 0.1, 10, 40
# These are most of an answer's bytes, and only the review of a batch needs them.
FOR_REVIEW = ["spans", "pc1", "pc2", "model"]


@dataclass(frozen=True)
class Labelling:
    predictors: Sequence[Predictor]
    data: Data  # of the table that the models were trained on
    tasks: Mapping[str, Task] = field(default_factory=dict)
    known_texts: frozenset[str] = frozenset()  # the hashes of the study's own

    def answers(
        self,
        table: Path,
        keep_in: Path | None,
        advance: Callable[[int, float], None],
        *,
        text: bool,
    ) -> tuple[pd.DataFrame, list[str]]:
        """A row for each task and report, and sentences on what reading passed over.

        The reports themselves are written to `keep_in`, if given. `advance` is told how many
        reports are done, and about what share of the table that is.
        """
        parts: dict[Predictor, list[pd.DataFrame]] = {one: [] for one in self.predictors}
        notes, done = [], 0
        with ExitStack() as held:
            writer = None
            for rows in self._chunks(table):
                reports = self._reports(rows)
                for predictor in self.predictors:
                    part = self._answer(predictor, rows, reports, text=text)
                    parts[predictor].append(part if keep_in else part.drop(columns=FOR_REVIEW))
                if keep_in:
                    stored = pa.Table.from_pandas(
                        reports.drop(columns="is_blank"), preserve_index=False
                    )
                    writer = writer or held.enter_context(ParquetWriter(keep_in, stored.schema))
                    writer.write_table(stored)
                notes, done = rows.notes.sentences(), done + len(reports)
                advance(done, rows.share_read)
        found = pd.concat(chain(*parts.values()), ignore_index=True)
        return _with_spot_checks(found) if keep_in else found, notes

    def _chunks(self, table: Path) -> Iterator[ReportRows]:
        # Where its header and sheet are, and its encoding, are found anew: it is another file.
        own = dict.fromkeys(["files", "split", "sheet", "header_row", "encoding"])
        folder = self.data.folder and Path(self.data.folder).name
        data = self.data.model_copy(update=own | {"path": table.name, "folder": folder})
        optional = [*(one.about.column for one in self.predictors), *self._kept]
        return read_rows_in_chunks(data, table, optional)

    @property
    def _kept(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.data.group, *self.data.keep])))

    def _reports(self, rows: ReportRows) -> pd.DataFrame:
        keys = list(map(digest, rows.ids, rows.texts["text_hash"]))
        kept = rows.table[[name for name in self._kept if name in rows.table]].add_prefix(KEPT)
        return rows.texts.assign(report_id=rows.ids, key=keys, is_blank=rows.is_blank).join(kept)

    def _answer(
        self, predictor: Predictor, rows: ReportRows, reports: pd.DataFrame, *, text: bool
    ) -> pd.DataFrame:
        about, found = predictor.about, predictor.answer(reports)
        if about.kind == SIMILARITY.name:
            found["predicted"] = found["predicted"].map("{:.6g}".format, na_action="ignore")
        if text:
            found["passage"] = list(map(_passage, reports["text"], found["spans"]))
        patients = reports.get(f"{KEPT}{self.data.group}", reports["text_hash"])
        return found.astype({"predicted": "str"}).assign(
            task=about.task,
            model=about.model,
            report_id=reports["report_id"],
            label=self._labels(predictor, rows.table[about.column])
            if about.column in rows.table
            else "",
            group=patients.where(patients != "", reports["text_hash"]),
            is_known=[own in self.known_texts for own in reports["text_hash"]],
            **{name: reports[name] for name in reports.filter(like=KEPT).columns},
        )

    def _labels(self, predictor: Predictor, typed: pd.Series) -> pd.Series:
        """As the study spells them. One that the study file excludes is unknown."""
        about = predictor.about
        if about.kind == SIMILARITY.name:
            scores = pd.to_numeric(typed.str.replace(",", "."), errors="coerce")
            return scores.map("{:.10g}".format).where(np.isfinite(scores), "")
        names = {label_key(name): name for name in about.labels}
        if task := self.tasks.get(about.task):
            for spelling, name in task.merge.items():
                names[label_key(spelling)] = names.get(label_key(name), name)
            names |= dict.fromkeys(map(label_key, task.exclude), "")
        return typed.map({own: names.get(label_key(own), label_key(own)) for own in typed.unique()})


def _passage(text: str, spans: np.ndarray) -> str:
    return f" {GAP} ".join(" ".join(text[start:end].split()) for start, end in spans.reshape(-1, 2))


def _with_spot_checks(answers: pd.DataFrame) -> pd.DataFrame:
    """A random few of each task's accepted reports, for a person to check."""
    accepted = answers[(answers["status"] == ACCEPTED) & ~answers["is_known"]].sample(
        frac=1, random_state=0
    )
    by_task = accepted.groupby("task")
    wanted = SPOT_SHARE * by_task["task"].transform("size")
    is_drawn = by_task.cumcount() < wanted.clip(FEWEST_SPOT_CHECKS, MOST_SPOT_CHECKS)
    return answers.assign(is_spot_check=answers.index.isin(accepted.index[is_drawn]))
