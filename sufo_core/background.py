"""The process that runs a study for the dashboard, in the study's project folder."""

import sys
from pathlib import Path

from sufo_core.api import run
from sufo_core.errors import LossError
from sufo_core.failures import cause
from sufo_core.projects import RESULTS, STUDY_FILE, Ending, Project


def main(*, force: bool) -> None:
    project, ending = Project(Path()), Ending()
    try:
        run(STUDY_FILE, RESULTS, force=force)
    except Exception as error:
        problem = str(error) if isinstance(error, OSError) else cause(error, project.folder)
        ending = Ending(problem=problem, can_force=isinstance(error, LossError))
    project.end(ending)


if __name__ == "__main__":
    main(force="--force" in sys.argv)
