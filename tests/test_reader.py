"""The reader: its words and n-grams, the cues that it learns, and what may shape them."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.splits import split_task
from sufo_core.drafting.preview import preview_reading
from sufo_core.reading import words as word_splitting
from sufo_core.reading.fitting import fit_readers
from sufo_core.reading.linear import fit_l1
from sufo_core.reading.ngrams import Vocabulary
from sufo_core.reading.reader import Reader
from sufo_core.reading.words import mend_slips, split_words
from tests.support import FILLER, edit, write_study

STUDY_FILE = """
[data]
path = "reports.csv"
id = "id"
text = "text"

[tasks.depth]
label = "depth"

[training]
max_tokens = 64
"""
WORDINGS = ["Stage: pT{}a", "tumour category {} of four", "invasion reaches level {}"]
pieces = st.sampled_from(
    ["pT", "3", "a", "4.5", ".", " ", "\n", "+", "-", "É", "é", "腫", "12", "_"]
)


def staged_rows(count=240):
    """Each hospital has its wording, and boilerplate that goes loosely with the label."""
    rng, rows = random.Random(0), []
    for index in range(count):
        hospital = index % 3
        depth = 1 + (hospital if rng.random() < 0.4 else rng.randrange(3))
        before, after = (" ".join(rng.choices(FILLER, k=rng.randint(60, 200))) for _ in range(2))
        text = f"Hospital {'ABC'[hospital]}. {before}. {WORDINGS[hospital].format(depth)}. {after}"
        rows.append({"id": f"{index:03}", "depth": f"T{depth}", "text": text})
    return rows


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return read_corpus(write_study(tmp_path_factory.mktemp("staged"), staged_rows(), STUDY_FILE))


@pytest.fixture(scope="module")
def readers(corpus):
    return fit_readers(corpus, "depth", split_task(corpus, "depth"))


def read(reader, text):
    return reader.model_input(text, reader.passages([text], list)[0])[0]


@given(st.lists(st.lists(pieces, max_size=12).map("".join), min_size=1, max_size=4))
def test_words_are_those_of_a_plain_pattern(texts):
    pattern = re.compile(r"腫|\+|\d+(?:\.\d+)*|[^\W\d_腫]+")
    expected = [(row, word) for row, text in enumerate(texts) for word in pattern.finditer(text)]
    words = split_words(texts)
    assert list(zip(words.rows, words.starts, words.ends, strict=True)) == [
        (row, *word.span()) for row, word in expected
    ]
    spellings = [word[0].lower().partition(".")[0] for _, word in expected]
    assert len(set(spellings)) == len(set(words.hashes))
    assert len(set(spellings)) == len(set(zip(spellings, words.hashes, strict=True)))


def test_scanning_slips_are_mended_in_place_and_real_words_are_not():
    assert (
        mend_slips("pTl pT3NOMx grade Ill. IIIIII II1111 x")
        == f"pT1 pT3N0Mx grade III. {' ' * 13} x"
    )
    for sound in ("NO ill-defined mass, 11 of 111, I'll call in 2MONTHS", "Illness, grade III"):
        assert mend_slips(sound) == sound


def test_the_l1_model_is_that_of_scikit_learn_in_batches_of_any_size(monkeypatch):
    rows = staged_rows(90)
    texts, labels = [row["text"] for row in rows], np.array([int(r["depth"][1]) - 1 for r in rows])
    counts = CountVectorizer(token_pattern=r"[a-z]+|\d+", ngram_range=(1, 3), binary=True, min_df=2)
    expected = counts.fit_transform(texts)
    monkeypatch.setattr(word_splitting, "BATCH_CHARACTERS", 5000)
    presence = Vocabulary.learn(texts).presence(texts)
    assert presence.shape == expected.shape
    assert np.array_equal((presence @ presence.T).toarray(), (expected @ expected.T).toarray())
    peer = LogisticRegression(C=0.5, l1_ratio=1, solver="liblinear", class_weight="balanced")
    np.testing.assert_allclose(
        fit_l1(presence, labels, 3).probabilities(presence),
        OneVsRestClassifier(peer).fit(expected, labels).predict_proba(expected),
        atol=0.02,
    )


def test_every_wording_is_read_first_though_no_hint_names_it(corpus, readers):
    passages = readers.passages(corpus.reports, list)
    is_first = [
        WORDINGS[int(one) % 3].format(label[1])[-7:] in text[slice(*passages[one][0])]
        for one, text, label in zip(
            corpus.reports.index, corpus.reports["text"], corpus.tasks["depth"].labels, strict=True
        )
    ]
    assert np.mean(is_first) > 0.95


@pytest.mark.parametrize(("written", "given"), [("pT4b", "pT 4 b"), ("pTl", "pT 1")])
def test_a_number_never_seen_or_misread_is_found_and_stands_apart(readers, written, given):
    padding = "lorem ipsum " * 200
    passage = read(readers.reader, f"{padding}Stage: {written} {padding}")
    assert given in passage
    assert len(passage) < 200


def test_focus_terms_add_to_the_cues(readers):
    text = f"{'lorem ' * 99}Stage: pT2a {'lorem ' * 99}margin clear {'lorem ' * 99}"
    assert "margin" not in read(readers.reader, text)
    assert re.search(
        r"pT 2 a.*\|.*margin clear", read(replace(readers.reader, terms=("margin",)), text)
    )


def test_a_short_report_is_read_whole_and_one_without_a_cue_from_its_start(readers):
    assert read(readers.reader, "lorem: ipsum") == "lorem: ipsum"
    assert read(readers.reader, "") == ""
    assert read(readers.reader, "first " + "lorem " * 500).split() == ["first", *["lorem"] * 35]


def test_no_label_shapes_its_own_passages_and_no_held_out_label_shapes_any(corpus):
    splits, task = split_task(corpus, "depth"), corpus.tasks["depth"]

    def fitted(ids):
        labels = task.labels.where(~task.labels.index.isin(ids), "T1")
        changed = replace(corpus, tasks={"depth": replace(task, labels=labels)})
        return [one.to_json() for one in fit_readers(changed, "depth", splits).readers]

    before = fitted([])
    assert fitted(splits.loc[splits["split"] != "train", "report_id"]) == before
    parts = fit_readers(corpus, "depth", splits).parts
    is_same = np.equal(fitted(parts.index[parts == 2]), before)
    assert is_same.tolist() == [False, False, True, False, False, False]


def test_a_saved_reader_reads_alike_and_spells_no_word(corpus, readers):
    saved, texts = readers.reader.to_json(), corpus.reports["text"].tolist()
    assert Reader.from_json(saved).passages(texts, list) == readers.reader.passages(texts, list)
    assert set(re.findall("[a-z_]{2,}", saved)) == {*vars(readers.reader), "null", "false"}


def test_perturbed_readings_differ_and_mostly_keep_the_finding(corpus, readers):
    texts = corpus.reports["text"][::3]
    readings = np.array(readers.perturbed(texts, 4, np.random.default_rng(0)))[..., 0]
    assert np.mean([len(set(own)) for own in readings.T]) > 3
    assert np.mean(np.char.find(readings, "pT ") >= 0) > 0.9


def test_the_preview_shows_each_label_and_counts_reports_without_a_passage(tmp_path):
    rows = staged_rows(120)
    for index, row in enumerate(rows[:12]):
        row["text"] = " ".join(random.Random(index).choices("qwxz", k=300))
    study_file = write_study(tmp_path, rows, STUDY_FILE)
    preview = preview_reading(read_corpus(study_file), "depth")
    assert [example.label for example in preview.examples] == ["T1", "T1", "T2", "T2", "T3", "T3"]
    assert {"stage pt #", "reaches level #"} <= set(preview.phrases)
    assert preview.no_passage == pytest.approx(0.1, abs=0.03)
    assert all(example.report_id in str(preview) for example in preview.examples)
    edit(study_file, 'label = "depth"', 'label = "depth"\nfocus = ["hospital"]')
    edit(study_file, "max_tokens", 'read = "focus"\nmax_tokens')
    assert preview_reading(read_corpus(study_file), "depth").no_passage == 0.1
