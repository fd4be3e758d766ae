"""The dashboard. Start it with `sufo app [DIR]`, or with `streamlit run app.py` for the example."""

import streamlit as st
from starlette.middleware import Middleware

from pages.shared.access import require_safe_start
from pages.shared.guard import Guard
from pages.shared.navigation import show_current_page


def main() -> None:
    show_current_page()


app = st.App(main, middleware=[Middleware(Guard)])
require_safe_start()
