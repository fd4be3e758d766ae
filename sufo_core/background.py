"""The process that runs a study for the dashboard, in the study's project folder."""

import sys
from pathlib import Path

from sufo_core.api import run
from sufo_core.errors import LossError, SufoError
from sufo_core.failures import cause
from sufo_core.projects import RESULTS, STUDY_FILE, Ending, Project

ADVICE = {
    LossError: "",
    SufoError: "Mend that and press Resume. Manage lets you replace a model.",
    OSError: "Check that the disk has room and can be written to, and press Resume.",
    MemoryError: "Close other programs and press Resume, or choose a smaller model under Manage.",
    Exception: "Press Resume to try again. If it fails again, show those details to whoever set up "
    "SUFO. They may quote a report.",
}


def main(*, force: bool) -> None:
    project, ending = Project(Path()), Ending()
    try:
        run(STUDY_FILE, RESULTS, force=force)
    except Exception as error:
        problem = str(error) if isinstance(error, OSError) else cause(error, project.folder)
        advice = next(advice for kind, advice in ADVICE.items() if isinstance(error, kind))
        if not isinstance(error, SufoError):
            problem = f"The run failed: {problem}."
        ending = Ending(problem=problem, advice=advice, can_force=isinstance(error, LossError))
    project.end(ending)


if __name__ == "__main__":
    main(force="--force" in sys.argv)
