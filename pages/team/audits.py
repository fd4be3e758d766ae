"""The random audit of each task: what it has shown, and a button to draw more."""

import streamlit as st

from pages.shared import access, markup
from sufo_core.errors import SufoError
from sufo_core.review import audit
from sufo_core.review.audits import USUAL_SIZE, draw_audit
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION


def show_audits(study: Study) -> None:
    tasks = [task for task in study.settings.tasks if study.kind(task) is CLASSIFICATION]
    if not tasks:
        return
    markup.heading("How many errors are left?")
    markup.caption(
        "An audit draws reports at random from those without a verdict, and adds them to the end "
        "of everyone's queue. Their verdicts tell how many wrong labels the review has missed."
    )
    with st.form("audit", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        task = st.selectbox("Task to audit", tasks, width=240)
        size = st.number_input("Reports to draw", min_value=1, value=USUAL_SIZE, width=150)
        is_asked = st.form_submit_button("Draw at random")
    if is_asked and access.is_lead():
        try:
            draw_audit(study, task, size)
        except SufoError as error:
            markup.notice(str(error), problem=True)
    for sentences in audit.findings(study):
        markup.verdict(sentences)
