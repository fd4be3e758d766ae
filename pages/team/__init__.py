"""Team: who has reviewed what, how far they agree, and the history of it all."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.navigation import open_review
from pages.shared.verdict_table import show_verdict_table
from pages.team.audits import show_audits
from sufo_core.analyses import review
from sufo_core.review import summary
from sufo_core.review.backups import backup_gaps
from sufo_core.review.history import study_events
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    events = summary.events(study, notes=True)
    if events.empty:
        markup.notice("Nobody has reviewed a report yet.")
        show_audits(study)
        return
    _disagreements(study)
    show_audits(study)
    for sheet in review.sheets(study):
        charts.show_sheet(sheet, sheet.title)

    markup.heading("History")
    _backups(study)
    wanted = (
        st.text_input("Report id or reviewer", width=320, autocomplete="off").strip().casefold()
    )
    is_wanted = (events["report_id"].str.casefold() == wanted) | (
        events["reviewer"].str.casefold() == wanted
    )
    show_verdict_table(study, (events[is_wanted] if wanted else events)[::-1])


def _disagreements(study: Study) -> None:
    disputed = {key: one for key, one in summary.study_finals(study).items() if one.is_disputed}
    markup.heading("Disagreements")
    if not disputed:
        markup.caption("There are none so far.")
    for task in study.settings.tasks:
        if own := [final for (of, _), final in disputed.items() if of == task]:
            ruled = sum(not final.awaits_ruling for final in own)
            with st.container(horizontal=True, vertical_alignment="center", width=620):
                markup.progress(
                    task, ruled, len(own), f"{len(own) - ruled} of {len(own)} await a ruling"
                )
                if st.button("Adjudicate", key=f"adjudicate-{task}"):
                    open_review(task, name="adjudicate")


def _backups(study: Study) -> None:
    events = study_events(study)
    unsaved, lacking = backup_gaps(study.folder, events)
    if unsaved:
        markup.notice(
            f"No backup holds {unsaved} of the {len(events)} events. The next verdict tries again; "
            "if this stays, the folder `backups` is full or read-only.",
            problem=True,
        )
    if lacking:
        markup.notice(
            f"A backup holds {lacking} events that the study lacks. Run `sufo restore`.",
            problem=True,
        )
    if not (unsaved or lacking):
        markup.caption(f"All {len(events)} events are backed up. Nothing is ever overwritten.")
