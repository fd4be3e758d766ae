import html
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sufo_core import SufoError
from sufo_core.config.tasks import Task
from sufo_core.plotting.report import Marks, marked_report
from sufo_core.reading.focus import Focus, find_hits, shared_words
from sufo_core.reading.passages import Budget, choose_passages, model_input

PADDING = " lorem ipsum dolor" * 30 + " "
texts = st.lists(
    st.sampled_from(["grade", "GRADE:", " ", "\n", "4+3", "<i>&amp;", "é", "x" * 60, PADDING]),
    min_size=1,
    max_size=40,
).map(lambda parts: "".join(parts) + ".")


def by_word(tokens):
    return Budget(tokens, lambda words: [1] * len(words))


def read(text, focus, tokens):
    return model_input(
        text, choose_passages([text], [Focus(tuple(focus)).hits(text)], [by_word(tokens)])[0]
    )[0]


def test_a_report_that_fits_is_read_whole():
    text = PADDING + "grade 4" + PADDING
    assert read(text, ["grade"], 182) == text.strip()


def test_a_long_report_is_read_around_its_hits():
    passage = read(PADDING + "Final GRADE: 4" + PADDING, ["grade"], 50)
    assert "Final GRADE: 4" in passage
    assert len(passage) < 110


def test_without_a_hit_the_start_is_read():
    assert read("one two three four five", ["grade"], 3) == "one two three"


def test_a_rare_term_is_read_though_a_common_one_could_fill_the_budget():
    assert "pT3b" in read(("vesicle" + PADDING) * 10 + "pT3b", ["vesicle", "t3b"], 40)


def test_terms_are_literal_and_cross_line_breaks():
    assert find_hits("Primary\n pattern 3+4 334", ["primary pattern", "3+4"]) == [
        [(0, 16)],
        [(17, 20)],
    ]


@pytest.mark.parametrize(
    "slip", ["Serninal", "semi nal", "SEMNAL", "sem1nal", "eminal", "semi-nal"]
)
def test_a_term_is_found_through_a_slip_of_the_scanner(slip):
    assert f"{slip} vesicle" in read(f"{PADDING}Left {slip} vesicle{PADDING}", ["seminal"], 30)


def test_slips_come_after_true_hits_and_spare_short_terms_and_numbers():
    assert Focus(("seminal",)).hits("semnal, seminal, terminal") == [(8, 15), (0, 6)]
    assert Focus(("ileum", "grade 3")).hits("ilium, grade 4") == []


def found(text, *terms, learned=()):
    return [text[start:end] for start, end in Focus(terms, learned).hits(text)]


def test_learned_phrases_are_whole_words_with_any_number():
    assert found("nodes: no, 3+4", learned=("no", "+")) == ["no", "+"]
    text = "pT3a, ptx, apt 2, pTl; Grade: Ill, grade in"
    assert found(text, learned=("pt #", "grade #")) == ["pT3", "Grade: Ill", "pTl"]


def test_a_term_may_be_whole_words_or_a_pattern():
    text = "ER positive, never pT2b or pTx; er\n status"
    assert found(text, "er") == ["ER", "er", "er"]
    assert found(text, '"er"') == ["ER", "er"]
    assert found(text, '"er status"', "/pt[1-4]/") == ["er\n status", "pT2"]
    assert found(text, "/q*/") == []


def test_a_pattern_that_is_broken_or_endless_is_refused(monkeypatch):
    with pytest.raises(ValueError, match=r"/pT\[/ is not a regular expression"):
        Task(label="stage", focus="/pT[/")
    monkeypatch.setattr("sufo_core.reading.focus.PATTERN_SECONDS", 0.01)
    with pytest.raises(SufoError, match="takes too long"):
        found("a" * 60 + "!", "/(a|aa)+$/")


def test_a_pair_shares_words_in_any_letter_case():
    assert shared_words("Take it, it\n\ntake more", 13) == [(0, 4), (13, 17)]


def test_text_without_spaces_is_still_read_at_its_hit():
    assert "腫瘍" in read("正常" * 900 + "腫瘍" + "正常" * 900, ["腫瘍"], 8)


@given(texts, st.integers(1, 60), st.integers(24, 300))
def test_passages_are_ordered_and_within_every_budget(text, words, letters):
    by_letter = Budget(letters, lambda words: list(map(len, words)))
    (spans,) = choose_passages(
        [text], [Focus(("grade", "4+3")).hits(text)], [by_word(words), by_letter]
    )
    edges = [edge for span in spans for edge in span]
    assert spans
    assert all(first < second for first, second in pairwise([-1, *edges, len(text) + 1]))
    chosen = model_input(text, spans)[0].split()
    assert len(chosen) <= words
    assert sum(map(len, chosen)) <= letters


@given(texts)
def test_the_marked_report_is_the_report_with_each_hit_and_passage_marked(text):
    hits = Focus(("grade",)).hits(text)
    (spans,) = choose_passages([text], [hits], [by_word(20)])
    marked = marked_report(text, Marks(hits, spans))

    def inside(pattern):
        parts = "".join(re.findall(pattern, marked))
        return html.unescape(re.sub(r'</?mark>|<span class="read">|</span>', "", parts))

    assert "<i>" not in marked
    assert inside(".+") == text
    assert inside("<mark>(.*?)</mark>").lower() == "grade" * text.lower().count("grade")
    assert inside('<span class="read">(.*?)</span>') == "".join(text[a:b] for a, b in spans)
