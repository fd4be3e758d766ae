"""How far a run has come, as it tells the dashboard."""

from sufo_core.study.format import Record


class RunProgress(Record):
    """How far a `sufo run` has come."""

    share: float = 0
    doing: str = "Reading the table and loading the models"
    seconds_left: float | None = None
