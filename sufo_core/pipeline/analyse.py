"""Stores the analyses that a study lacks, or has only in another version. It trains nothing."""

import sys
from pathlib import Path

from sufo_core.analyses.registry import analyses_of
from sufo_core.failures import cause
from sufo_core.files import write_atomically
from sufo_core.study.reader import Study
from sufo_core.study.writer import write_comparison


def analyse(folder: Path) -> None:
    """For a folder that the caller has claimed. Says what it cannot work out, and why."""
    study = Study(folder)
    for analysis in analyses_of(study):
        for run in analysis.outdated_runs(study):
            tables, run.notes[analysis.name] = analysis.recompute(study, run)
            if not run.notes[analysis.name]:
                for name, table in tables.items():
                    stored = table.to_parquet(index=False, compression="zstd")
                    write_atomically(run.path(analysis.file_name(name)), stored)
        notes = analysis.notes(study)
        try:
            for key, table in analysis.compute_shared(study):
                write_comparison(folder, key, table)
        except OSError:
            raise
        except Exception as error:  # One analysis must not cost the others.
            notes.append(f"{analysis.title} failed ({cause(error, folder)}).")
        for note in notes:
            print(note, file=sys.stderr)
