"""A table of everyone's verdicts, which a lead who also reviews must not see by accident."""

import pandas as pd
import streamlit as st

from pages.shared.reviewer import known_name
from sufo_core.review.export import with_unjudged_hidden
from sufo_core.study.reader import Study


def show_verdict_table(study: Study, table: pd.DataFrame) -> None:
    if not st.checkbox("Show verdicts on reports that I have not judged myself"):
        table = with_unjudged_hidden(study, table, known_name())
    st.dataframe(table, hide_index=True, height=400, placeholder="")
