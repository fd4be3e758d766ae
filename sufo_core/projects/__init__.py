"""Studies that the dashboard starts and looks after."""

from sufo_core.projects.project import FINISHED, RUNNING, STOPPED, Project
from sufo_core.projects.studies import Studies
from sufo_core.review.correction import RESULTS, STUDY_FILE

__all__ = [
    "FINISHED",
    "RESULTS",
    "RUNNING",
    "STOPPED",
    "STUDY_FILE",
    "Project",
    "Studies",
]
