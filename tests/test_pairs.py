"""Pair classification, JSON Lines and the imbalance experiment."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sufo_core
from sufo_core import SufoError, arrays
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.table import read_table
from sufo_core.plotting.report import Marks, marked_pair
from sufo_core.reading.passages import Budget, choose_passages, model_input
from sufo_core.review.finding import ANY, ANY_MODEL, Wanted, find
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from sufo_core.training.pretrained import Pretrained
from tests.support import FILLER, SECRET, edit, make_rows, write_study

PAPER = Path(__file__).parent.parent / "data" / "paper"
ANSWERS = {"contradiction": "crimson", "entailment": "olive", "neutral": "azure"}
WORDS = Budget(10, lambda words: [1] * len(words))


def write_mednli(folder, sizes):
    """Synthetic pairs in MedNLI's layout, with as many of each label as `sizes` gives a file."""
    rng = random.Random(0)
    for name, size in sizes.items():
        lines = [
            {
                "sentence1": " ".join(rng.choices(FILLER, k=9)),
                "pairID": f"{name}-{index}-{label}",
                "sentence1_parse": "(ROOT (NP (NN sample)))",
                "sentence2": f" shade {word}",
                "gold_label": label,
            }
            for index in range(size)
            for label, word in ANSWERS.items()
        ]
        (folder / f"mli_{name}_v1.jsonl").write_text("\n".join(map(json.dumps, lines)) + "\n")
    return Path(shutil.copy(PAPER / "mednli.toml", folder))


def test_the_papers_experiment_fits_files_of_mednlis_size(tmp_path):
    checked = sufo_core.check(write_mednli(tmp_path, {"train": 3744, "dev": 465, "test": 474}))
    task = checked.tasks["inference"]
    assert task.splits == {"train": 11232, "validation": 1395, "test": 1422}
    assert list(task.subsets) == ["34:33:33", "39:53:8", "67:30:3"]
    for variant, counts in task.subsets.items():
        assert sum(counts.values()) == 6990
        shares = [int(share) * 69.9 for share in variant.split(":")]
        assert [counts[label] for label in ANSWERS] == pytest.approx(shares, abs=2)


def test_the_papers_pathology_study_is_sixty_runs():
    settings = read_study_file(PAPER / "pathology.toml")
    assert len(settings.tasks) * len(settings.models) * len(settings.training.seeds) == 60
    assert (settings.training.max_tokens, settings.training.read) == (512, "start")


@pytest.mark.slow
def test_pairs_train_on_each_subset_and_only_the_whole_is_reviewed(tmp_path, tiny_model):
    study_file = write_mednli(tmp_path, {"train": 60, "dev": 25, "test": 25})
    text = study_file.read_text().replace("size = 6990", "")
    models = f"[models.tiny]\nsource = '{tiny_model}'\n[training]\nrecipe = 'inference'\n"
    changes = "epochs = 6\nbatch_size = 8\nseeds = [0]\nlearning_rate = 3e-3"
    study_file.write_text(text[: text.index("[models.")] + models + changes)
    folder = sufo_core.run(study_file, tmp_path / "study", device="cpu", progress=False)

    summary = sufo_core.show(folder, "summary").query("model == 'tiny'").set_index("variant")
    assert summary.loc["main", "accuracy"] == 1
    assert summary["test_reports"].tolist() == [75, 37, 37, 37]
    tested = sufo_core.show(folder, "predictions").query("variant == '67:30:3' and split == 'test'")
    imbalance = sufo_core.show(folder, "imbalance").query(
        "variant == '67:30:3' and model == 'tiny'"
    )
    right = tested["label"] == tested["predicted"]
    expected = {"": right.mean()} | right.groupby(tested["label"]).mean().to_dict()
    assert dict(imbalance[["label", "accuracy"]].to_numpy()) == pytest.approx(expected)
    assert imbalance["reports"].tolist() == [37, 25, 11, 1]
    outliers = sufo_core.show(folder, "outliers")
    whole = set(outliers.query("variant == 'main'")["report_id"])
    study = Study(folder)
    flagged = find(Review(study, *study.settings.tasks, "a"), Wanted(ANY, model=ANY_MODEL))
    assert set(flagged) == whole < set(outliers["report_id"])


def test_the_texts_of_a_pair_reach_the_model_as_two_segments(tiny_model):
    (tokens,) = Pretrained("tiny", tiny_model).tokenize([("olive azure", "crimson")])
    assert tokens["token_type_ids"].tolist() == [0, 0, 0, 0, 1, 1]


@given(st.integers(1, 14), st.integers(1, 14))
def test_a_long_text_never_crowds_out_the_other_of_its_pair(first, second):
    text = "a " * first + "\n\n" + "b " * second
    (spans,) = choose_passages([text], [[]], [WORDS], [2 * first + 2])
    one, other = (part.split() for part in model_input(text, spans, 2 * first + 2))
    assert (set(one), set(other)) == ({"a"}, {"b"})
    assert len(one) + len(other) == min(10, first + second)
    assert min(len(one), len(other)) == min(first, second, 5)


def test_a_pair_is_shown_as_two_titled_parts():
    html = marked_pair(["<a>", "b"], "x y\n\nz y", 5, Marks([(5, 6)], [(0, 1)], [(0, 1), (7, 8)]))
    assert html == (
        '<div class="sides"><div><b class="part">&lt;a&gt;</b><span class="read telling">x</span> y'
        '</div><div><b class="part">b</b><mark>z</mark> <span class="telling">y</span></div></div>'
    )


def test_pairs_differ_by_where_they_part_and_need_both_texts(tmp_path):
    rows = [row | {"text": "a b", "more": "c"} for row in make_rows(3)]
    rows[1] |= {"text": "a", "more": "b c"}
    rows[2] |= {"more": " "}
    study_file = write_study(tmp_path, rows)
    edit(study_file, 'text = "text"', 'text = ["text", "more"]')
    corpus = read_corpus(study_file)
    assert corpus.reports["text_hash"].is_unique
    assert corpus.tasks["size"].left_out["0002"] == "blank text"


def test_json_lines_keep_values_as_typed(tmp_path):
    lines = ['{"id": 7, "Label": 3.0, "text": "a\u2028b"}', "", '{"id": "007", "text": "\\ud800"}']
    lines.append('{"id": 12345678901234567890, "label": NaN, "text": null, "more": [1]}')
    (tmp_path / "t.jsonl").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    table = read_table(tmp_path / "t.jsonl", ["id", "label", "text"])
    assert table.to_numpy().tolist() == [
        ["7", "3.0", "a\u2028b"],
        ["007", "", "?"],
        ["12345678901234567890", "", ""],
    ]
    assert table.index.tolist() == [1, 3, 4]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f'{{"text": "{SECRET}', "row 1: not a whole JSON object"),
        (f'["{SECRET}"]', "row 1: not a whole JSON object"),
        (f'{{"text": ["{SECRET}"]}}', "row 1: 'text' holds more than one value"),
        (f'{{"texts": "{SECRET}"}}', "no column named 'text' in its header. Did you mean 'texts'"),
    ],
)
def test_bad_json_lines_are_named_and_not_quoted(tmp_path, line, cause):
    (tmp_path / "t.jsonl").write_text(line)
    with pytest.raises(SufoError, match=cause) as raised:
        read_table(tmp_path / "t.jsonl", ["text"])
    assert SECRET not in str(raised.value)


def test_an_id_in_two_files_names_both(tmp_path):
    study_file = write_mednli(tmp_path, {"train": 3, "dev": 3, "test": 3})
    edit(tmp_path / "mli_test_v1.jsonl", "test-0-entailment", "dev-0-neutral")
    with pytest.raises(SufoError, match="Rows 3 of the validation file, 2 of the test file"):
        sufo_core.check(study_file)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("6990", "200", "at most 180 reports, not 200"),
        ("6990", "30", "at 39:53:8, a subset of 30 has no 'neutral' report in"),
        ('"neutral"]', '"natural"]', "must name each label once"),
        ("[67, 30, 3]", "[67, 33]", "needs 3 numbers"),
        ("[data]", "[data]\npath = 'a.csv'", "either path"),
        ("[training]", "[training]\nfolds = 3", "data.files gives the splits"),
    ],
)
def test_an_experiment_that_cannot_be_run_is_refused(tmp_path, old, new, cause):
    study_file = write_mednli(tmp_path, {"train": 60, "dev": 30, "test": 30})
    edit(study_file, old, new)
    with pytest.raises(SufoError, match=cause):
        sufo_core.check(study_file)


@given(
    st.lists(st.integers(30, 200), min_size=3, max_size=3),
    st.lists(st.integers(1, 9), min_size=3, max_size=3),
)
def test_a_subset_has_its_shares_and_is_as_large_as_it_can_be(sizes, shares):
    labels = np.repeat(list("abc"), sizes)
    rows = arrays.subset(labels, dict(zip("abc", shares, strict=True)))
    counts = np.array([Counter(labels[rows])[label] for label in "abc"])
    assert len(set(rows)) == len(rows)
    assert (abs(counts - len(rows) * np.array(shares) / sum(shares)) < 1).all()
    assert (counts == sizes).any()


def test_every_fold_of_a_subset_holds_the_same_reports(project):
    experiment = "imbalance = {labels = ['large', 'small'], shares = [[3, 1]], whole = false}"
    edit(project / "study.toml", 'focus = ["size"]', f'focus = ["size"]\n{experiment}')
    edit(project / "study.toml", "epochs = 4", "epochs = 1\nfolds = 2")
    sufo_core.run(project / "study.toml", project / "study", device="cpu", progress=False)
    first, second = (run.predictions for run in Study(project / "study").runs("size"))
    assert first["report_id"].equals(second["report_id"])
    assert ((first["split"] == "test") != (second["split"] == "test")).all()
    assert (first["label"] == "large").mean() == pytest.approx(0.75, abs=0.02)
