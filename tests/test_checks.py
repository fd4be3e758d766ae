"""The study file and the table, as `check` sees them."""

import random

import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.splits import split_task
from tests.support import STUDY_FILE, edit, make_rows, write_study


def test_reports_that_are_left_out_are_counted_and_listed(tmp_path):
    rows = make_rows(40)
    rows[0]["text"], rows[1]["text"] = "", " \n"
    rows[2]["colour"], rows[3]["colour"], rows[4]["colour"] = " ", "2.0", "gren"
    study_file = write_study(tmp_path, rows)
    edit(study_file, 'label = "colour"', 'label = "colour"\nexclude = [2]')
    checked = sufo_core.check(study_file)
    colour = checked.tasks["colour"]
    assert (checked.reports, colour.used, checked.tasks["size"].used) == (40, 35, 38)
    assert colour.left_out == {
        "blank text": ["0000", "0001"],
        "unknown label": ["0002"],
        "excluded label": ["0003"],
        "rare label": ["0004"],
    }
    assert "'gren' has fewer than 3 reports" in colour.warnings[0]
    assert "Did you mean 'green'" in colour.warnings[0]
    assert "blank text: 2 (0000, 0001)" in str(checked)


def test_spellings_of_one_label_are_one_label(tmp_path):
    rows = make_rows(24)
    typed = ["3", "3.0", " \uff13", "10", "None", "None", "none. ", "3.5"] * 3
    for row, label in zip(rows, typed, strict=True):
        row["colour"] = label
    labels = sufo_core.check(write_study(tmp_path, rows)).tasks["colour"].labels
    assert list(labels.items()) == [("3", 9), ("3.5", 3), ("10", 3), ("None", 9)]


def test_without_an_id_column_resorting_changes_nothing(tmp_path):
    rows = make_rows(30)
    rows[1] |= {"text": rows[0]["text"], "colour": "red"}
    rows[0]["colour"] = "blue"
    no_ids = STUDY_FILE.replace('id = "id"', "")
    first = read_corpus(write_study(tmp_path, rows, no_ids))
    second = read_corpus(write_study(tmp_path, rows[::-1], no_ids))
    assert first.reports.index.is_unique
    assert first.reports.equals(second.reports)
    assert first.tasks["colour"].labels.equals(second.tasks["colour"].labels)


def test_doubtful_data_draws_warnings(tmp_path):
    rows = make_rows(30)
    rows[0]["colour"] = "blue"
    rows[1] |= {"text": rows[0]["text"], "colour": "red"}
    study_file = write_study(tmp_path, rows)
    edit(study_file, '["shade"]', '["tint"]')
    tasks = sufo_core.check(study_file).tasks
    conflict, term = tasks["colour"].warnings
    assert "share a text, or nearly, but not its label: 0000, 0001" in conflict
    assert "'tint' is in no report" in term
    assert tasks["colour"].over_budget == 1


def test_a_mistyped_focus_term_gets_only_a_word_that_many_reports_hold(tmp_path):
    rows = make_rows(30)
    rows[0]["text"] += " Stainton"
    study_file = write_study(tmp_path, rows)
    edit(study_file, '["shade"]', '["shaed", "stiantom"]')
    common, rare = sufo_core.check(study_file).tasks["colour"].warnings
    assert common.endswith("Did you mean 'shade'?")
    assert "stainton" not in rare


def test_an_amended_copy_stays_in_its_originals_split_and_a_template_links_nobody(tmp_path):
    rng, rows = random.Random(0), make_rows(60)
    template = " ".join(f"item{n}" for n in range(600))
    for index, row in enumerate(rows):
        own = " ".join(f"w{rng.randrange(5000)}" for _ in range(200 if index < 30 else 8))
        row["text"] = own if index < 30 else f"{template} {own}"
    for original, copy in zip(rows[:10], rows[10:20], strict=True):
        copy["text"] = original["text"].upper().replace(" ", " amended ", 1) + " Signed again."
    corpus = read_corpus(write_study(tmp_path, rows))
    groups = corpus.reports["group"].tolist()
    assert groups == [f"{n:04}" for n in (*range(10), *range(10), *range(20, 60))]
    splits = split_task(corpus, "size")["split"].tolist()
    assert splits[:10] == splits[10:20]


def test_text_cut_by_excel_is_pointed_out(tmp_path):
    rows = make_rows(30)
    rows[3]["text"], rows[4]["text"] = ("word " * 7000)[:32767], "word " * 7000
    (warning,) = [w for w in sufo_core.check(write_study(tmp_path, rows)).warnings if "Excel" in w]
    assert "1 reports" in warning
    assert "0003" in warning


def test_a_label_that_one_patient_holds_is_too_small_to_split(tmp_path):
    rows = [row | {"patient": row["id"]} for row in make_rows(60)]
    for row in rows[:4]:
        row |= {"colour": "grey", "patient": "one"}
    study_file = write_study(tmp_path, rows)
    edit(study_file, 'id = "id"', 'id = "id"\ngroup = "patient"')
    (warning,) = sufo_core.check(study_file).tasks["colour"].warnings
    assert warning == "label 'grey' is too small to split: it has no validation or test report."


def test_a_model_that_cannot_be_had_is_named_with_the_nearest_and_the_way_round(tmp_path):
    study_file = write_study(tmp_path, make_rows(30), model="emilyalsentzer/Bio_ClinicalBRET")
    (warning,) = sufo_core.check(study_file).warnings
    assert "hub cannot be reached" in warning
    assert "Did you mean 'emilyalsentzer/Bio_ClinicalBERT'?" in warning
    assert "copy the model to a folder" in warning


def test_the_estimate_follows_the_plan_and_the_real_disk(trained, tmp_path, tiny_model):
    expected = sufo_core.check(trained / "study.toml").estimate
    study_file = write_study(tmp_path, make_rows(), model=tiny_model)
    edit(study_file, "epochs = 4", "epochs = 4\nseeds = [0, 1]\nfolds = 5")
    assert (expected.runs, sufo_core.check(study_file).estimate.runs) == (2, 20)
    bulky = (
        path for name in ("cache", "models") for path in (trained / "study" / name).rglob("*.*")
    )
    used = sum(path.stat().st_size for path in bulky)
    assert expected.megabytes == pytest.approx(used / 1e6, rel=0.5)
    assert not list((trained / "study" / "cache").rglob("random*"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("id", lambda index: str(index // 2), "Rows 2, 3 share one id"),
        ("id", lambda index: str(index or ""), "no id in row 2"),
        ("colour", lambda index: "red", "needs two labels"),
        ("colour", lambda index: f"patient {index}", "looks like ids"),
        ("text", lambda index: "the same", "no report is left for the validation split"),
    ],
)
def test_a_table_that_cannot_train_is_refused(tmp_path, column, value, message):
    rows = [row | {column: value(index)} for index, row in enumerate(make_rows(120))]
    with pytest.raises(SufoError, match=message):
        sufo_core.check(write_study(tmp_path, rows))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs = 4", "epoch = 4", "training: unknown key 'epoch'. Did you mean 'epochs'"),
        ("epochs = 4", "epochs = 0", "training.epochs: .* greater than or equal to 1"),
        ("epochs = 4", 'recipe = "paper"', "unknown recipe 'paper'"),
        ("epochs = 4", "epochs =", "not valid TOML"),
        ('text = "text"', "", "data.text: Field required"),
        ("reports.csv", "absent.csv", "Cannot read the table"),
        ("'unused'", "'./absent'", "No model at"),
    ],
)
def test_a_mistake_in_the_study_file_is_named(tmp_path, old, new, message):
    study_file = write_study(tmp_path, make_rows(30))
    edit(study_file, old, new)
    with pytest.raises(SufoError, match=message):
        sufo_core.check(study_file)


def test_a_recipe_fills_in_only_what_the_file_leaves_open(tmp_path):
    study_file = write_study(tmp_path, make_rows(3))
    edit(study_file, "learning_rate = 3e-3", 'recipe = "pathology"')
    training = read_study_file(study_file).training
    assert (training.learning_rate, training.warmup, training.validate_every) == (7.6e-6, 0.2, 50)
    assert (training.epochs, training.seeds) == (4, [0, 1, 2])


def test_pairs_that_share_a_long_text_are_no_copies(tmp_path):
    rows = make_rows(30)
    for index, row in enumerate(rows):
        row |= {"text": rows[index - index % 3]["text"], "claim": f"claim {index}"}
    study_file = write_study(tmp_path, rows)
    edit(study_file, 'text = "text"', 'text = ["text", "claim"]')
    assert read_corpus(study_file).reports["copy_of"].is_unique


def test_labels_that_look_the_same_are_merged_aloud_and_others_stay_apart(tmp_path):
    same = ["3+4", "3 + 4", "3+\u200b4", "T2-a", "\u04222\u2013a", "T2-a"]
    apart = ["10²", "102", "1½", "11/2", "1 2", "12", "A+", "A-", "Grade \u2161", "Benign."]
    rows = make_rows(48)
    for row, label in zip(rows, (same + apart) * 3, strict=True):
        row["colour"] = label
    checked = sufo_core.check(write_study(tmp_path, rows))
    assert checked.tasks["colour"].labels == {"3+4": 9, "T2-a": 9} | dict.fromkeys(apart, 3)
    assert list(checked.tasks["colour"].merged) == ["T2-a", "3+4"]
    assert "'3+4' stands for '3+4' (3), '3 + 4' (3), '3+\\u200b4' (3)" in str(checked)


def test_lists_of_labels_and_rounded_ids_are_pointed_out(tmp_path):
    rows = make_rows(40)
    rows[0]["id"] = "1.23457E+11"
    for row in rows[:6]:
        row["colour"] = "red; blue"
    checked = sufo_core.check(write_study(tmp_path, rows))
    assert "no tasks with several labels a report" in checked.tasks["colour"].warnings[0]
    assert "a spreadsheet has rounded them" in checked.warnings[0]
