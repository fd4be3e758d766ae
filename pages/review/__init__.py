"""Review: a finite queue of reports, one key for each."""

import streamlit as st

from pages.review import actions
from pages.review.desk import show_desk
from pages.review.reviewer import ask_name, forget_name, known_name
from pages.shared import markup
from pages.shared.choices import choose
from pages.shared.navigation import open_review, page
from sufo_core.review.session import Review
from sufo_core.study.reader import Study


# Not a fragment: after a restart or a laptop's sleep the server has forgotten its fragments,
# and would ignore every key until a reload.
def render(study: Study) -> None:
    name = known_name()
    if not name:
        ask_name()
        return
    header = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    with header:
        task = choose("Task", "task", list(study.settings.tasks), width=240, show_title=False)
    review = actions.review_to_show(study, task, name)
    with header:
        done, total = review.reviewed, len(review.queue)
        skipped = f", {len(review.skipped)} skipped" if review.skipped else ""
        markup.progress(f"{done} of {total} reviewed{skipped}", done, total, f"Reviewer: {name}")
        if st.button("Change name", type="tertiary"):
            forget_name()

    report_id = actions.report_to_show(review)
    show_desk(review, report_id)
    if report_id is None:
        _what_next(review)


def _what_next(review: Review) -> None:
    others = (task for task in review.study.settings.tasks if task != review.task)
    waiting = next((t for t in others if Review(review.study, t, review.reviewer).unseen), None)
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center"):
        if review.skipped:
            st.button("Go through the skipped reports", on_click=actions.revisit, args=[review])
        if waiting and st.button("Next task", type="primary"):
            open_review(waiting)
        st.page_link(page("export"), label="Export the table")
