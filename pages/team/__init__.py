"""Team: who has reviewed what, how far they agree, and the history of it all."""

from collections import defaultdict

import streamlit as st

from pages.shared import charts, markup
from pages.shared.navigation import open_review
from pages.shared.verdict_table import show_verdict_table
from pages.team.audits import show_audits
from sufo_core.analyses import review
from sufo_core.review import summary
from sufo_core.review.backups import backup_gaps
from sufo_core.review.store import VerdictStore
from sufo_core.study.batch_view import batch_name, batch_view
from sufo_core.study.batches import batches
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    events = summary.events(study, notes=True)
    if not VerdictStore(study.folder).events():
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
    views = {one.folder.name: batch_view(study, one) for one in batches(study.folder).values()}
    disputed = defaultdict(list)
    for batch, view in {"": study, **views}.items():
        for (task, _), final in summary.study_finals(view).items():
            if final.is_disputed:
                disputed[batch, batch_name(view), task].append(final)
    markup.heading("Disagreements")
    if not disputed:
        markup.caption("There are none so far.")
    for (batch, name, task), own in disputed.items():
        waiting = sum(final.awaits_ruling for final in own)
        with st.container(horizontal=True, vertical_alignment="center", width=620):
            title = f"{task}, in {name}" if batch else task
            markup.progress(
                title, len(own) - waiting, len(own), f"{waiting} of {len(own)} await a ruling"
            )
            if st.button("Adjudicate", key=f"adjudicate-{batch}-{task}"):
                open_review(task, name="adjudicate", batch=batch)


def _backups(study: Study) -> None:
    events = VerdictStore(study.folder).events()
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
