"""What an analysis is, and how its stored results follow its version."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from sufo_core.analyses.items import Row
from sufo_core.analyses.run_data import FeaturesMissingError, RunData
from sufo_core.errors import some
from sufo_core.failures import cause
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import stack_runs
from sufo_core.tasks import KINDS, TaskKind

Table = Callable[[Study], pd.DataFrame]
Tables = dict[str, pd.DataFrame]


def _nothing(_: Study) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    """Raise `version` whenever `compute` would give other numbers.

    Results of another version are never shown. They are worked out again when they are read, and
    the next `sufo run` stores them. Reading never trains and never imports torch.
    """

    name: str
    title: str
    version: int = 1
    kinds: Sequence[TaskKind] = KINDS
    needs_runs: bool = True  # or it also works on models that are only columns of answers
    purpose: str = ""  # one sentence for the overview; with it, the analysis has a page

    # The tables that `compute` gives for one run, with their columns.
    stores: Mapping[str, Sequence[str]] = field(default_factory=dict)
    compute: Callable[[RunData], Tables] = lambda _: {}
    # Where the features are gone: what still holds of older results, and what does not and why.
    salvage: Callable[[Study, Run], tuple[Tables, str] | None] = lambda _, __: None
    # The results that belong to no one run and are not yet stored, each with its key.
    compute_shared: Callable[[Study], Iterable[tuple[str, pd.DataFrame]]] = _nothing

    tables: Sequence[Table] = ()  # named by their functions, and described by their docstrings
    charts: Callable[[Study], Iterable[Row]] = _nothing  # of all tasks together
    part_charts: Callable[[Study], Iterable[Row]] = _nothing  # of one task and variant
    caveats: Callable[[Study], Iterable[str]] = _nothing

    def applies_to(self, study: Study) -> bool:
        has_runs = bool(study.manifest.runs) or not self.needs_runs
        return has_runs and not study.kinds.isdisjoint(self.kinds)

    def parts(self, study: Study) -> list[tuple[str, str]]:
        """The tasks and variants that it has something to say of."""
        return study.of_kind(*self.kinds).parts(answers=not self.needs_runs)

    def file_name(self, table: str) -> str:
        return table if self.version == 1 else f"{table}.v{self.version}"

    def of_run(self, study: Study, run: Run, table: str) -> pd.DataFrame:
        """One of a run's `stores`. It is empty, with a note, where it cannot be worked out."""
        if not run.has(self.file_name(table)):
            found, run.notes[self.name] = self.recompute(study, run)
            for name, columns in self.stores.items():
                run.loaded[self.file_name(name)] = found.get(name, pd.DataFrame(columns=[*columns]))
        return run.table(self.file_name(table))

    def of_runs(self, study: Study, table: str) -> pd.DataFrame:
        """The same for every run, one under another."""
        runs = study.of_kind(*self.kinds).runs()
        return stack_runs(runs, self.stores[table], lambda run: self.of_run(study, run, table))

    def outdated_runs(self, study: Study) -> list[Run]:
        """Those whose folder lacks this version's results."""
        names = list(map(self.file_name, self.stores))
        runs = study.of_kind(*self.kinds).runs()
        return [run for run in runs if not all(run.path(name).exists() for name in names)]

    def recompute(self, study: Study, run: Run) -> tuple[Tables, str]:
        """A run's results from its stored features, and why any are lacking."""
        try:
            return self.complete(self.compute(RunData.stored(study, run))), ""
        except FeaturesMissingError:
            return self.salvage(study, run) or ({}, FeaturesMissingError.REASON)
        except Exception as error:  # One analysis must not cost the others.
            return {}, f"it failed ({cause(error, study.folder)})."

    def complete(self, found: Tables) -> Tables:
        """Each of `stores` with its own columns, and empty where `compute` had nothing to say."""
        return {
            name: found[name][[*columns]] if name in found else pd.DataFrame(columns=[*columns])
            for name, columns in self.stores.items()
        }

    def notes(self, study: Study) -> list[str]:
        """Sentences on what is lacking in the results that have been read so far."""
        by_reason: dict[str, list[str]] = {}
        for run in study.ended:
            if reason := run.notes.get(self.name):
                by_reason.setdefault(reason, []).append(f"runs/{run.id.key}")
        lacking = (
            f"{self.title} is incomplete for {len(runs)} run(s) ({some(runs, 3)}): {reason}"
            for reason, runs in by_reason.items()
        )
        return [*lacking, *self.caveats(study)]

    def audit(self, study: Study) -> tuple[int, str]:
        """The number of outdated runs, and the notes once all have been worked out."""
        outdated = self.outdated_runs(study)
        for run in outdated:
            self.of_run(study, run, next(iter(self.stores)))
        return len(outdated), " ".join(self.notes(study))


def unknown_patients(study: Study) -> list[str]:
    """The caveat of every analysis that makes an interval or a test."""
    if study.knows_groups:
        return []
    return [
        "Intervals and tests may be too confident, because this study was stored without its "
        f"column {study.settings.data.group!r}: they allow for copies, but take the reports of "
        "one group as independent. Run the study again with `sufo run` to store the groups."
    ]
