"""The text of a report that is stored as RTF or HTML, with its line breaks."""

import re
from html.parser import HTMLParser

import pandas as pd
from striprtf.striprtf import rtf_to_text

from sufo_core.corpus.notes import Notes

BLOCKS = "p|div|li|ul|ol|dl|dt|dd|tr|table|h[1-6]|hr|pre|blockquote|section|html|body"
UNSEEN = "head|style|script|title|xml"
INLINE = "span|font|b|i|u|em|strong|a|sub|sup|small|center|img|td|th|tbody|thead|meta|link|\\w:\\w+"
RTF = r"^\s*\{\\rtf"
# A report in plain text may well hold "<1 mm", "<NAME>" or a word in <b>bold</b>.
HTML = rf"(?i)<br\s*/?>|</(?:{BLOCKS}|span|font)>|^\s*<(?:p|html|body|div)[ >]"
STRAY_BRACKET = re.compile(rf"<(?![!?]|/?(?:br|{BLOCKS}|{UNSEEN}|{INLINE})\b[^<>]*>)", re.I)
RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


def without_markup(texts: pd.Series, notes: Notes) -> pd.Series:
    marked = texts[["<" in text or "\\" in text for text in texts.tolist()]]
    is_rtf = marked.str.contains(RTF)
    is_html = marked.str.contains(HTML) & ~is_rtf
    for kind, chosen, convert in (("RTF", is_rtf, _from_rtf), ("HTML", is_html, _from_html)):
        if chosen.any():
            notes.count(f"with {kind}, read as plain text", marked.index[chosen])
            texts = texts.copy()
            texts.update(marked[chosen].map(convert))
    return texts


def _from_rtf(cell: str) -> str:
    try:
        text: str = rtf_to_text(cell, errors="replace")
    except (LookupError, TypeError, ValueError, OverflowError):
        return cell
    # RTF spells a character beyond 16 bits as two halves.
    return _tidy(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _from_html(cell: str) -> str:
    # Text that only has a few tags in it keeps the line breaks that were typed.
    parser = _Text(keeps_spacing=not cell.lstrip().startswith("<"))
    parser.feed(STRAY_BRACKET.sub("&lt;", cell))
    parser.close()
    return _tidy("".join(parser.pieces))


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.replace("\xa0", " ").split("\n")).strip()


class _Text(HTMLParser):
    def __init__(self, *, keeps_spacing: bool) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._open = {"pre"} if keeps_spacing else set()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._open.add(tag)
        if tag == "br":
            self.pieces.append("\n")
        elif tag in ("td", "th") and not self._at_line_start():
            self.pieces.append("\t")
        self._end_line_at(tag)

    def handle_endtag(self, tag: str) -> None:
        self._open.discard(tag)
        self._end_line_at(tag)

    def handle_data(self, data: str) -> None:
        if "pre" not in self._open:
            data = re.sub(r"[ \t\n]+", " ", data)
            data = data.lstrip(" ") if self.pieces[-1][-1] in " \t\n" else data
        if data and self._open.isdisjoint(UNSEEN.split("|")):
            self.pieces.append(data.translate(RAISED) if "sup" in self._open else data)

    def _end_line_at(self, tag: str) -> None:
        if re.fullmatch(BLOCKS, tag) and not self._at_line_start():
            self.pieces.append("\n")

    def _at_line_start(self) -> bool:
        return self.pieces[-1].endswith("\n")
