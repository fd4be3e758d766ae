"""One task's training outliers across models and seeds, with the verdicts so far."""

from streamlit.delta_generator import DeltaGenerator

from pages.shared import access, markup
from pages.shared.analysis import show_rows
from pages.shared.choices import choose
from pages.shared.reports import report_panel
from sufo_core.analyses import outliers
from sufo_core.study.reader import Study


def render(study: Study, controls: DeltaGenerator) -> None:
    tasks = list(dict.fromkeys(run.id.task for run in study.only().runs(learned_only=True)))
    if not tasks:
        markup.notice("No model has learned a whole task yet, so none has flagged a report.")
        return
    with controls:
        task = choose("Task", "task", tasks)
    if access.is_lead():  # Small counts give other people's verdicts away.
        show_rows([outliers.hard_outlier_items(study, task)[::-1]])
    show_rows([(outliers.overlap_chart(study, task), outliers.seeds_chart(study, task))])

    votes = outliers.flags_side_by_side(study, task)
    if len(votes):
        markup.heading("Seeds that flag each report")
        columns = {f"seeds {model}": f"{model} seeds" for model in votes.columns}
        reports = votes.add_prefix("seeds ").reset_index()
        report_panel(study, task, reports, {"label": "Label"} | columns, side_by_side=True)
