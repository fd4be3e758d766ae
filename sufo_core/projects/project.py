"""One study of the studies folder: its run, by a process of its own, and its upkeep."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd

from sufo_core.config.models import Model
from sufo_core.config.settings import Settings
from sufo_core.config.study_file import checked_settings, read_study_file, study_file_text
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.rewrite import new_reports, write_copy
from sufo_core.drafting.draft import REMARK
from sufo_core.errors import SufoError
from sufo_core.files import write_atomically
from sufo_core.jobs import ENDING, Ending, Job
from sufo_core.review.correction import RESULTS, STUDY_FILE, write_corrected_table
from sufo_core.review.store import VerdictStore
from sufo_core.review.verdicts import standing
from sufo_core.study.format import MANIFEST, PROGRESS, RUNS
from sufo_core.study.manifest import read_manifest, write_manifest
from sufo_core.study.progress import RunProgress
from sufo_core.study.reader import Study
from sufo_core.study.run import RunId
from sufo_core.study.writer import claim

ARCHIVED = ".archived"
RESUME = "Resume goes on from the last finished epoch."
KILLED = (
    f"The run ended without a word, as when the computer restarts or runs out of memory. {RESUME} "
    "If it happens again, close other programs or choose a smaller model."
)
RUNNING, FINISHED, STOPPED = "running", "finished", "stopped"


@dataclass(frozen=True)
class Project:
    """A folder with a study file, its table, and its results in RESULTS."""

    folder: Path

    @property
    def job(self) -> Job:
        return Job(self.folder)

    @property
    def results(self) -> Path:
        return self.folder / RESULTS

    @property
    def can_open(self) -> bool:
        return (self.results / MANIFEST).is_file()

    def is_at(self, study_folder: Path) -> bool:
        return self.results.resolve() == study_folder.resolve()

    @property
    def state(self) -> str:
        if self.job.is_running:
            return RUNNING
        if ending := self.job.ending():
            return STOPPED if ending.problem else FINISHED
        if self.job.was_started:
            return STOPPED
        # It was run from the command line, if at all.
        study = Study(self.results) if self.can_open else None
        return FINISHED if study and len(study.ended) == len(study.manifest.runs) else STOPPED

    def progress(self) -> RunProgress:
        """A run leaves notes while it trains. Its other stages show in what it has written."""
        with suppress(OSError, ValueError):
            return RunProgress.model_validate_json((self.results / PROGRESS).read_bytes())
        with suppress(OSError, SufoError):
            if (self.results / MANIFEST).stat().st_mtime > (self.folder / ENDING).stat().st_mtime:
                if all(map(self._has_ended, read_manifest(self.results).runs)):
                    return RunProgress(share=1, doing="Analysing the results")
                return RunProgress(doing="Fitting the baselines")
        return RunProgress()

    def why_stopped(self) -> str:
        """Of a study whose state is STOPPED, with what to do."""
        if ending := self.job.ending():
            return f"{ending.problem.rstrip('.')}. {ending.advice}".strip()
        return KILLED if self.job.was_started else ""

    @property
    def title(self) -> str:
        with suppress(SufoError):
            return self.settings().title
        return self.folder.name

    def settings(self) -> Settings:
        return read_study_file(self.folder / STUDY_FILE)

    @property
    def is_archived(self) -> bool:
        return (self.folder / ARCHIVED).exists()

    def archive(self, *, undo: bool = False) -> None:
        """It only leaves the list. Its files stay, and its links work."""
        if undo:
            (self.folder / ARCHIVED).unlink(missing_ok=True)
        else:
            (self.folder / ARCHIVED).touch()

    def verdicts(self) -> int:
        return len(standing(VerdictStore(self.results).events())) if self.can_open else 0

    def untrained_models(self) -> list[str]:
        runs = read_manifest(self.results).runs if self.can_open else []
        trained = {run.model for run in runs if self._has_ended(run)}
        return [name for name in self.settings().models if name not in trained]

    def start(self, *, force: bool = False) -> None:
        """Or resume."""
        self.job.start("sufo_core.background", *["--force"] * force)

    def correct(self) -> None:
        """Rerun on the labels as the review has corrected them. The earlier table is kept."""
        with self._idle():
            table, corpus = self._next_table("corrected"), read_corpus(self.folder / STUDY_FILE)
            self._save(write_corrected_table(corpus, Study(self.results), table), table)
        self.start()

    def add_reports(self, source: Path) -> int:
        """Rerun with those of a table's reports that are new. Returns their number."""
        with self._idle():
            table, corpus = self._next_table("added"), read_corpus(self.folder / STUDY_FILE)
            new = new_reports(corpus, source)
            data = write_copy(corpus, table, {}, pd.DataFrame(), new)
            settings = corpus.settings.model_copy(update={"data": data})
            try:
                read_corpus(corpus.study_file, settings)
            except SufoError:
                table.unlink()
                raise
            self._save(settings, table)
        self.start()
        return len(new)

    def change_models(self, add: Sequence[str], remove: Sequence[str] = ()) -> None:
        """Rerun with further sources, and without models that have no results to lose."""
        with self._idle():
            settings, gone = self.settings(), set(remove) & set(self.untrained_models())
            models = {name: own for name, own in settings.models.items() if name not in gone}
            for source in add:
                if source in (model.source for model in models.values()):
                    raise SufoError(f"The study has {source} already.")
                name = Path(source).name
                models[source if name in models else name] = Model(source=source)
            if not models:
                raise SufoError("A study needs a model. Add one in place of the last.")
            self._save(checked_settings(dict(settings) | {"models": models}))
        self.start()

    def rename(self, title: str) -> None:
        """The folder keeps its name, and the study its id."""
        if not (title := title.strip()):
            raise SufoError("A study needs a title.")
        with self._idle():
            if self.can_open:
                with claim(self.results):
                    manifest = read_manifest(self.results)
                    settings = manifest.settings.model_copy(update={"title": title})
                    write_manifest(self.results, manifest.model_copy(update={"settings": settings}))
            self._save(self.settings().model_copy(update={"title": title}))

    def delete(self, verdicts: int) -> None:
        """For good. `verdicts` is how many the user was told would be lost."""
        with self._idle(), claim(self.results) if self.can_open else nullcontext():
            if (now := self.verdicts()) != verdicts:
                raise SufoError(f"The study now has {now} verdicts, so it was not deleted.")
            # From here it is no longer listed or started, however far the deleting gets.
            (self.folder / STUDY_FILE).unlink()
        shutil.rmtree(self.folder.resolve())

    def cancel(self) -> None:
        """A run may be killed at any moment: it goes on from its last finished epoch."""
        if self.job.is_running:
            self.job.cancel()
            self.job.end(Ending(problem="Cancelled.", advice=RESUME))

    @contextmanager
    def _idle(self) -> Iterator[None]:
        with self.job.lock():
            if self.job.is_running:
                raise SufoError("This study is still running. Wait for it to end, or cancel it.")
            yield

    def _next_table(self, kind: str) -> Path:
        tables = (self.folder / f"reports-{kind}-{number}.csv" for number in count(1))
        return next(table for table in tables if not table.exists())

    def _save(self, settings: Settings, new_table: Path | None = None) -> None:
        study_file = self.folder / STUDY_FILE
        if new_table:
            shutil.copyfile(study_file, self.folder / f"study-before-{new_table.stem}.toml")
        write_atomically(study_file, study_file_text(settings, REMARK).encode())

    def _has_ended(self, run: RunId) -> bool:
        return (self.results / RUNS / run.key).exists()
