"""The dashboard. Start it with `sufo app [DIR]`, or with `streamlit run app.py` for the example."""

import streamlit as st
from starlette.middleware import Middleware

from pages.shared.guard import LoopbackOnly, require_loopback_address
from pages.shared.navigation import show_current_page


def main() -> None:
    show_current_page()


require_loopback_address(st.get_option("server.address"))
app = st.App(main, middleware=[Middleware(LoopbackOnly)])
