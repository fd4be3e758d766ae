"""Download buttons that never give more than the boxes on the screen ask for."""

from collections.abc import Callable

import streamlit as st

from pages.shared.failures import discreet
from pages.shared.study import latest
from sufo_core.study.reader import Study


class Extras:
    """The boxes for what a file holds only on request."""

    def __init__(self) -> None:
        self._ticked: list[str] = []

    def ask(self, title: str, key: str) -> bool:
        # Until the server answers, the buttons still make the file with it, so the browser itself
        # takes them away.
        st.html(
            f"<style>body:has(.st-key-include-{key} input:not(:checked)) "
            f'[class*="-with-{key}-"] {{ visibility: hidden; }}</style>'
        )
        is_ticked = st.checkbox(title, key=f"include-{key}")
        self._ticked += [key] * is_ticked
        return is_ticked

    def offer(
        self, study: Study, title: str, name: str, media_type: str, make: Callable[[Study], bytes]
    ) -> None:
        def file() -> bytes:
            # Made at the click, so that it holds what was judged or run since the page opened.
            with discreet(study.folder):
                return make(latest(study))

        st.download_button(
            f"Download {title}",
            file,
            name,
            media_type,
            key=f"download-{name}" + "".join(f"-with-{key}-" for key in self._ticked),
            type="primary" if name.endswith((".xlsx", "table.csv")) else "secondary",
            on_click="ignore",
        )
