"""Small pieces of HTML. Users' words go through these, never through Markdown."""

import re
from collections.abc import Iterable, Sequence
from html import escape

import streamlit as st


def heading(text: str, level: int = 3) -> None:
    st.html(f'<h{level} class="sufo-heading">{escape(text)}</h{level}>')


def caption(text: str) -> None:
    st.html(f'<p class="sufo-caption">{escape(text)}</p>')


def notice(text: str, *, problem: bool = False) -> None:
    role = "alert" if problem else "status"
    st.html(f'<div class="sufo-notice" role="{role}">{escape(text)}</div>')


def verdict(text: str) -> None:
    st.html(f'<div class="sufo-verdict">{escape(text)}</div>')


def link(text: str, address: str, name: str = "") -> None:
    """It looks like a button, and loads the page anew. `name` is what a screen reader says."""
    st.html(
        f'<a class="sufo-link" href="{escape(address)}" aria-label="{escape(name or text)}">'
        f"{escape(text)}</a>",
        width="content",
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    st.html(f'<table class="sufo-table">{line(header, "th")}{body}</table>')


def progress(name: str, done: int, total: int, detail: str) -> None:
    st.html(
        f'<div class="sufo-progress"><b>{escape(name)}</b><span>{escape(detail)}</span>'
        f'<progress value="{done}" max="{max(total, 1)}"></progress></div>'
    )


def literal(text: str) -> str:
    """For a widget's title, which is always Markdown: as code, its characters stay as they are."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def script(code: str) -> None:
    """Our own code, never a user's words."""
    st.html(f"<script>{{ {code} }}</script>", unsafe_allow_javascript=True)
