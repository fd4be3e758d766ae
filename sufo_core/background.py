"""The process that runs a study for the dashboard, in the study's project folder."""

import sys
from pathlib import Path

from sufo_core.api import run
from sufo_core.errors import LossError, SufoError
from sufo_core.jobs import Job
from sufo_core.projects import RESULTS, STUDY_FILE

ADVICE = (
    (LossError, ""),
    (SufoError, "Mend that and press Resume. Manage lets you replace a model."),
    (OSError, "Check that the disk has room and can be written to, and press Resume."),
    (MemoryError, "Close other programs and press Resume, or choose a smaller model under Manage."),
    (Exception, "Press Resume. If it fails again, show that file to whoever set up SUFO."),
)


def main(*, force: bool) -> None:
    Job(Path()).carry_out(lambda: run(STUDY_FILE, RESULTS, force=force), ADVICE)


if __name__ == "__main__":
    main(force="--force" in sys.argv)
