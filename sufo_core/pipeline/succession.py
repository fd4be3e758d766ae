"""Makes a run the next state of the study that its folder holds, or refuses it."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from sufo_core.corpus.reports import Corpus
from sufo_core.errors import LossError
from sufo_core.files import write_atomically
from sufo_core.hashing import digest, text_hash, texts_hash
from sufo_core.review.before_after import kept_predictions
from sufo_core.review.event import Event
from sufo_core.review.history import follow, study_events
from sufo_core.review.verdicts import holds_for, is_applied, standing
from sufo_core.study.cells import CELLS, cells_table, corpus_state, study_state
from sufo_core.study.format import BEFORE, MANIFEST
from sufo_core.study.manifest import Manifest
from sufo_core.study.reader import Study
from sufo_core.study.renames import Renames, TableState, find_renames, write_renames
from sufo_core.study.writer import write_inputs

# Mending a few labels makes a few verdicts stale, and stops nothing.
MANY_STALE = 10


@dataclass(frozen=True)
class Succession:
    """How the study's next state follows from its last."""

    folder: Path
    earlier: Study | None = None
    renames: Renames = field(default_factory=Renames)
    applies_corrections: bool = False
    notes: Sequence[str] = ()

    def take(self, corpus: Corpus, manifest: Manifest, tables: Mapping[str, pd.DataFrame]) -> None:
        """Switch the study to the planned state, with its id and its review."""
        cells = cells_table(corpus)
        kept: dict[str, object] = {"inputs": digest(manifest.inputs, texts_hash(cells["cell"]))}
        if self.earlier:
            last = self.earlier.manifest
            kept |= {"id": last.id, "first_format": last.first_format}
            kept["revision"] = last.revision + bool(self.renames)
            if self.renames:
                write_renames(self.folder, last.revision, self.renames)
            if self.applies_corrections and len(before := kept_predictions(self.earlier)):
                write_atomically(self.folder / BEFORE, before.to_parquet(index=False))
        write_inputs(self.folder, manifest.model_copy(update=kept), {**tables, CELLS: cells})
        for note in self.notes:
            print(note, file=sys.stderr)


def succession(corpus: Corpus, folder: Path, *, force: bool = False) -> Succession:
    """Raises LossError, unless `force`, for another table or where finished work would be lost."""
    if not (folder / MANIFEST).exists():
        return Succession(folder)
    earlier = Study(folder)
    old, new = study_state(earlier), corpus_state(corpus)
    if not force:
        _require_related(old, new, earlier)
    decisions = standing(study_events(earlier))
    # A report that an earlier run removed may be back, under another id.
    removed = {event.report_id: event.text_hash for event in decisions}
    renames = find_renames(replace(old, text_hashes=removed | dict(old.text_hashes)), new)
    moved = [(event, follow(event, renames)) for event in decisions]
    lost = [then for now, then in moved if holds_for(old, now) and not holds_for(new, then)]
    orphans = sum(not _has_report(new, event) for event in lost)
    stale = len(lost) - orphans
    said = {
        f"{orphans} of {len(decisions)} verdicts would lose their report or task": orphans,
        f"{stale} of {len(decisions)} verdicts would go stale, since their report's text or label "
        "has changed": stale,
    }
    if not force and (orphans or stale >= max(MANY_STALE, len(decisions) / 2)):
        losses = ", and ".join(words for words, count in said.items() if count)
        raise LossError(f"With this table, {losses}. Nothing was changed.")
    notes = [f"{words.replace('would ', '')}." for words, count in said.items() if count]
    if followed := sum(now != then and holds_for(new, then) for now, then in moved):
        notes.append(f"{followed} verdicts follow a report, label or task that was renamed.")
    applied = [
        (is_applied(old, now), is_applied(new, then)) for now, then in moved if holds_for(new, then)
    ]
    if undone := applied.count((True, False)):
        notes.append(f"This table lacks {undone} corrections that the study's last one had.")
    return Succession(folder, earlier, renames, (False, True) in applied, notes)


def _has_report(table: TableState, event: Event) -> bool:
    return event.task in table.columns and event.report_id in table.text_hashes


def _require_related(old: TableState, new: TableState, earlier: Study) -> None:
    """By the texts alone: two tables may well both number their rows from 1."""
    blank = {text_hash(""), text_hash("", "")}
    before, after = (set(state.text_hashes.values()) - blank for state in (old, new))
    if 2 * (shared := len(before & after)) < min(len(before), len(after)):
        raise LossError(
            f"{earlier.folder} holds the study {earlier.settings.title!r}, and this table has "
            f"only {shared} of its {len(before)} texts. Name a new folder for a new study. "
            "Nothing was changed."
        )
