"""Review: a finite queue of reports, one key for each."""

import streamlit as st

from pages.review import actions, filters
from pages.review.desk import show_desk
from pages.shared import markup, reviewer
from pages.shared.choices import choose
from pages.shared.navigation import open_pages, open_review, page
from sufo_core.review import finding
from sufo_core.review.finding import Wanted
from sufo_core.review.session import Review, task_to_continue
from sufo_core.study.batch_view import batch_name
from sufo_core.study.reader import Study


# Not a fragment: after a restart or a laptop's sleep the server has forgotten its fragments,
# and would ignore every key until a reload.
def render(study: Study, kind: type[Review] = Review) -> None:
    name = reviewer.known_name()
    if not name:
        reviewer.ask_name(study)
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="filters"):
        study = filters.choose_batch(study)
        carried = st.session_state.get("choices", {}).get("task")
        if st.query_params.get("task", carried) not in study.settings.tasks:
            st.query_params["task"] = task_to_continue(kind, study, name)
        tasks = list(study.settings.tasks)
        task = choose("Task", "task", tasks, width=175, then=actions.forget_home)
        review = actions.review_to_show(kind, study, task, name)
        wanted = filters.show_filters(review)
        _progress(review)
        reviewer.offer_change()

    found = finding.find(review, wanted)
    report_id = actions.report_to_show(review, found)
    show_desk(review, wanted, found, report_id)
    if report_id is None:
        _what_next(review, wanted)


def _progress(review: Review) -> None:
    done, total = review.reviewed, len(review.queue)
    if review.kind == "adjudication":
        markup.progress(f"{done} of {total} adjudicated", done, total, f"Lead: {review.reviewer}")
    else:
        skipped = f", {len(review.skipped)} skipped" if review.skipped else ""
        title = f"{done} of {total} reviewed{skipped}"
        markup.progress(title, done, total, f"Reviewer: {review.reviewer}")


def _what_next(review: Review, wanted: Wanted) -> None:
    study, kind = review.study, type(review)
    others = (task for task in study.settings.tasks if task != review.task)
    waiting = next((task for task in others if kind(study, task, review.reviewer).unseen), None)
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center"):
        if wanted != Wanted() and review.unseen and not wanted.search.strip():
            st.button("Back to your queue", on_click=filters.show_only, args=[finding.TO_DO])
        if review.skipped:
            st.button(
                "Go through the skipped reports", on_click=filters.show_only, args=[finding.SKIPPED]
            )
        if wanted == Wanted() and finding.find(review, Wanted(finding.BEYOND)):
            st.button("Read on past the queue", on_click=filters.show_only, args=[finding.BEYOND])
        if waiting and st.button("Next task", type="primary"):
            desk = "review" if kind is Review else "adjudicate"
            open_review(waiting, name=desk, batch=st.query_params.get(filters.BATCH, ""))
        if (export := "new_reports" if batch_name(study) else "export") in open_pages(study):
            st.page_link(page(export), label="Export the table")
