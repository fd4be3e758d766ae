import random

import pandas as pd
import pytest

from sufo_core import SufoError
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.splits import SHARES, assign, split_task
from sufo_core.drafting.checks import check_corpus
from tests.support import STUDY_FILE, make_rows, write_study

FOLDS = STUDY_FILE + "folds = 5\n"


def with_data_key(line):
    return STUDY_FILE.replace('id = "id"', f'id = "id"\n{line}')


def split(tmp_path, rows, study_file=STUDY_FILE, earlier=None):
    splits = split_task(read_corpus(write_study(tmp_path, rows, study_file)), "colour", earlier)
    return splits.join(pd.DataFrame(rows).set_index("id"), on="report_id")


def test_each_label_is_split_in_the_papers_shares(tmp_path):
    rows = make_rows(300)
    for row in rows[:3]:
        row["colour"] = "rare"
    counts = split(tmp_path, rows).groupby(["colour", "split"]).size().unstack()[list(SHARES)]
    assert counts.loc["rare"].tolist() == [1, 1, 1]
    for _, row in counts.drop("rare").iterrows():
        assert row.tolist() == pytest.approx([row.sum() * s for s in SHARES.values()], abs=1)


def test_cross_validation_tests_each_report_once(tmp_path):
    splits = split(tmp_path, make_rows(200), FOLDS)
    tested = splits[splits["split"] == "test"]
    assert sorted(tested["report_id"]) == [f"{index:04}" for index in range(200)]
    sizes = tested.groupby(["colour", "fold"]).size().unstack()
    assert (sizes.max(axis=1) - sizes.min(axis=1)).max() <= 1
    assert splits.groupby("fold").size().tolist() == [200] * 5


@pytest.mark.parametrize("folds", ["", "folds = 5"])
def test_patients_and_copies_of_a_text_stay_in_one_split(tmp_path, folds):
    rows = [row | {"patient": index // 2} for index, row in enumerate(make_rows(200))]
    for index in range(1, 100, 4):
        rows[index + 1]["text"] = rows[index]["text"]
    splits = split(tmp_path, rows, with_data_key('group = "patient"') + folds)
    for link in ("patient", "text"):
        assert splits.groupby(["fold", link])["split"].nunique().max() == 1


@pytest.mark.parametrize("study_file", [STUDY_FILE, FOLDS])
def test_splits_are_kept_when_labels_change_and_rows_are_added(tmp_path, study_file):
    columns = ["fold", "report_id", "split"]
    before = split(tmp_path, make_rows(100), study_file)[columns]
    rows = make_rows(140)
    for row in rows[:20]:
        row["colour"] = "red"
    after = split(tmp_path, rows, study_file, earlier=before)[columns]
    assert len(before.merge(after)) == len(before)
    assert after["report_id"].nunique() == 140
    assert len(before.merge(split(tmp_path, rows, study_file)[columns])) < len(before)


def test_given_splits_are_used_and_validation_is_taken_from_train(tmp_path):
    rows = [row | {"part": "Test" if i < 20 else "train"} for i, row in enumerate(make_rows(100))]
    rows[50]["text"] = rows[0]["text"]
    study_file = with_data_key('split = "part"')
    by_part = split(tmp_path, rows, study_file).groupby("part")["split"].agg(set)
    assert by_part.to_dict() == {"Test": {"test"}, "train": {"train", "validation"}}
    warnings = check_corpus(read_corpus(tmp_path / "study.toml")).tasks["colour"].warnings
    assert "one text or patient: 0000, 0050" in warnings[-1]
    rows[5]["part"] = "holdout"
    with pytest.raises(SufoError, match="row 7"):
        split(tmp_path, rows, study_file)


def texts(count, words=80, space=" "):
    rng = random.Random(0)
    letters = [chr(0x4E00 + n) for n in range(500)] if not space else range(5000)
    return [space.join(map(str, rng.choices(letters, k=words))) for _ in range(count)]


def table(owners, written):
    return [
        {"id": f"{n:04}", "patient": owner, "colour": "ab"[n % 2], "size": "ab"[n % 2], "text": own}
        for n, (owner, own) in enumerate(zip(owners, written, strict=True))
    ]


@pytest.mark.parametrize(("sources", "copies"), [(20, 9), (12, 40), (6, 120)])
@pytest.mark.parametrize("space", [" ", ""])
def test_copies_share_a_split_at_any_count_and_in_any_script(tmp_path, sources, copies, space):
    written = [
        f"{text}{space}copy{n}" for n in range(copies) for text in texts(sources, 150, space)
    ]
    rows = table([n % sources for n in range(len(written))], written)
    splits = split(tmp_path, rows)
    assert splits.groupby("patient")["split"].nunique().max() == 1
    assert read_corpus(tmp_path / "study.toml").reports["group"].nunique() == sources


def test_a_template_with_different_findings_is_not_a_copy_but_is_counted(tmp_path):
    template, *own = texts(91, 200)
    written = [f"{template} case {n}" if n < 30 else own[n] for n in range(90)]
    corpus = read_corpus(write_study(tmp_path, table(range(90), written), FOLDS))
    assert corpus.reports["group"].is_unique
    assert check_corpus(corpus).tasks["colour"].near_copies == pytest.approx(1 / 3, abs=1e-3)


@pytest.mark.parametrize(("stock", "words"), [(5, 4), (60, 4), (5, 60)])
def test_stock_texts_do_not_chain_patients(tmp_path, stock, words):
    rng, written = random.Random(1), texts(400)
    written[::2] = rng.choices(texts(stock, words), k=200)
    written[1] = written[5]
    rows = table([n // 4 for n in range(400)], written)
    splits = split(tmp_path, rows, with_data_key('group = "patient"') + "folds = 5")
    assert splits.groupby(["fold", "patient"])["split"].nunique().max() == 1
    corpus = read_corpus(tmp_path / "study.toml")
    assert corpus.reports["group"].value_counts().iloc[:2].tolist() == [8, 4]
    assert [fold["test"] for fold in check_corpus(corpus).tasks["colour"].folds] == [80] * 5


def test_a_patient_is_one_however_typed_and_an_unknown_one_is_nobody(tmp_path):
    owners = ["007", "7", "7.0", "ab1", " AB1", "NULL", "NULL", "", ""]
    study_file = write_study(tmp_path, table(owners, texts(9)), with_data_key('group = "patient"'))
    assert read_corpus(study_file).reports["group"].map(int).tolist() == [0, 0, 0, 3, 3, 5, 6, 7, 8]


def dealt(groups, labels, kept=None, shares=SHARES):
    reports = pd.DataFrame({"group": list(map(str, groups)), "label": list(labels)})
    return pd.Series(assign(reports.rename(index=str), shares, kept or {}, salt="split"))


def test_the_shares_are_the_papers_with_and_without_folds(tmp_path):
    assert dealt(range(100), "a" * 100).value_counts().to_dict() == {
        "train": 71,
        "validation": 18,
        "test": 11,
    }
    splits = split(tmp_path, table(range(200), texts(200, 5)), FOLDS)
    assert splits.query("fold == 0")["split"].value_counts().tolist() == [128, 40, 32]
    # Were the same reports always held out, no fold would train on them.
    assert splits.query("split == 'train'")["report_id"].nunique() > 195


def test_the_order_of_ids_says_nothing_of_the_split():
    splits = dealt([f"{n:04}" for n in range(500)], "a" * 500).sort_index(key=lambda i: i.map(int))
    gaps = pd.Series(splits.index[splits == "test"].map(int)).diff()
    assert gaps.std() > 4


def test_a_joined_group_goes_where_most_of_it_was():
    kept = {"0": "test", "1": "train", "2": "train", "3": "validation"}
    assert set(dealt("xxxx", "aaaa", kept)) == {"train"}


def test_new_reports_make_up_for_what_the_kept_ones_lack():
    kept = dict.fromkeys(map(str, range(11)), "test")
    assert (dealt(range(100), "a" * 100, kept) == "test").sum() == 11


def test_every_label_reaches_train_and_small_labels_leave_no_fold_short():
    labels = [str(n // 2) for n in range(60)]
    splits = dealt(range(60), labels)
    assert {labels[int(n)] for n in splits.index[splits == "train"]} == set(labels)
    overfull = dict.fromkeys(map(str, range(9)), "train")
    assert dealt(range(10), "a" * 9 + "b", overfull)["9"] == "train"
    folds = dealt(range(60), labels, shares=dict.fromkeys("abcde", 1))
    assert folds.value_counts().tolist() == [12] * 5


def test_given_splits_keep_their_validation_reports(tmp_path):
    rows = [
        row | {"part": ["test", "train", "train"][n % 3]}
        for n, row in enumerate(table(range(120), texts(120, 5)))
    ]
    study_file, columns = with_data_key('split = "part"'), ["fold", "report_id", "split"]
    before = split(tmp_path, rows[:60], study_file)[columns]
    assert len(before.merge(split(tmp_path, rows, study_file, before)[columns])) == 60
    rows[1]["part"] = "dev"
    assert split(tmp_path, rows, study_file).query("split == 'validation'")["part"].tolist() == [
        "dev"
    ]
    for row in rows:
        row["colour"] = "a" if row["part"] == "train" else "b"
    with pytest.raises(SufoError, match="train split holds only one label"):
        split(tmp_path, rows, study_file)


def test_every_fold_must_have_reports_to_test(tmp_path):
    rows = table([n % 4 for n in range(40)], texts(40, 5))
    for n, row in enumerate(rows):
        row["colour"] = "ab"[n // 20]
    with pytest.raises(SufoError, match="no report is left for the test split"):
        split(tmp_path, rows, with_data_key('group = "patient"') + "folds = 5")


def test_what_is_and_is_not_a_copy(tmp_path):
    first, second, third, *rest = texts(200, 200)
    halves = [first, " ".join([*first.split()[:120], *second.split()[:80]])]
    quoted = [third, f"{third} {second}"]
    many = [f"{rest[0]} copy {n}" for n in range(12)]  # with labels that differ
    template = [f"{rest[1]} case {n}" for n in range(100)]  # with one label, but too many
    rows = table(range(240), [*halves, *quoted, "", "", *many, *template, *rest[2:124]])
    for row in rows[18:118]:
        row["colour"] = row["size"] = "a"
    groups = read_corpus(write_study(tmp_path, rows[::-1])).reports["group"]
    assert groups.map(int).tolist() == [*range(6), *[6] * 12, *range(18, 240)]


def test_copies_under_many_patients_of_one_report_each_share_a_split(tmp_path):
    written = texts(100)
    written[:30] = [written[0]] * 30
    study_file = write_study(
        tmp_path, table(range(100), written), with_data_key('group = "patient"')
    )
    assert read_corpus(study_file).reports["group"].nunique() == 71


@pytest.mark.parametrize("study_file", [STUDY_FILE, FOLDS])
def test_another_split_seed_draws_other_test_reports(tmp_path, study_file):
    rows = table(range(100), texts(100, 5))
    tested = [
        set(
            split(tmp_path, rows, study_file + seed).query("fold == 0 and split == 'test'")[
                "report_id"
            ]
        )
        for seed in ("", "split_seed = 0", "split_seed = 1")
    ]
    assert tested[0] == tested[1] != tested[2]
