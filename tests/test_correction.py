"""From a review to a corrected table, the study's next state, and the comparison of the two."""

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import sufo_core
from sufo_core import SufoError
from sufo_core.analyses import correction
from sufo_core.cli import main
from sufo_core.corpus.reports import read_corpus
from sufo_core.review.correction import corrected_table
from sufo_core.review.export import Contents
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.support import COLOURS, MISLABELLED, edit, make_rows, rerun, shown, write_rows


def mend(study, ids):
    review = Review(study, "colour", "tester")
    for report_id in ids:
        text = study.reports.at[report_id, "text"]
        right = next(name for name, shade in COLOURS.items() if shade in text)
        review.judge(report_id, "wrong_label", corrected_label=right)
    return review


def test_the_loop_keeps_columns_splits_and_verdicts_and_compares_fairly(project, capsys):
    rows = [row | {"Ward": f"=ward {row['id']}"} for row in make_rows()][::-1]
    write_rows(project / "reports.csv", rows)
    old = Study(project / "study")
    tested = old.runs("colour")[0].in_view("test")["report_id"].tolist()
    relabelled, emptied = sorted(set(tested) - MISLABELLED)[:2]
    review = mend(old, MISLABELLED)
    other = next(
        name for name in old.label_names("colour") if name != old.labels("colour")[relabelled]
    )
    review.judge(relabelled, "wrong_label", corrected_label=other)
    review.judge(emptied, "wrong_label", corrected_label="")

    new = project / "new"
    assert main(["correct", *map(str, (project / "study.toml", old.folder, "--out", new))]) == 0
    assert f"--out {new / 'study'}" in capsys.readouterr().out
    table = pd.read_csv(new / "reports.csv", dtype=str, keep_default_na=False)
    assert table["id"].tolist() == [row["id"] for row in rows]
    assert table["Ward"].tolist() == [row["Ward"] for row in rows]
    assert table["colour_original"].tolist() == [row["colour"] for row in rows]
    changed = table.query("colour != colour_original")["id"]
    assert set(changed) == {*MISLABELLED, relabelled, emptied}
    assert set(table.query("colour_split == 'test'")["id"]) == set(tested)
    assert sufo_core.show(new / "study", "before_after").empty

    splits = [sufo_core.show(old.folder, "splits")]
    study = Study(sufo_core.run(new / "study.toml", new / "study", progress=False))
    assert study.runs("size")[0].id == old.runs("size")[0].id
    assert Study(old.folder).manifest == study.manifest
    assert study.manifest.id == old.manifest.id
    splits.insert(0, sufo_core.show(study.folder, "splits"))
    assert len(splits[0].merge(splits[1])) == len(splits[0]) == len(splits[1]) - 1
    assert set(sufo_core.show(study.folder, "verdicts")["review"]) == {"reviewed"}
    assert not MISLABELLED & set(Review(study, "colour", "tester").unseen)

    found = shown(study.folder, "before_after").query("task == 'colour' and model == 'tiny'")
    before, after = (
        one.runs("colour")[0]
        .in_view("test")
        .query("report_id != @emptied", local_dict={"emptied": emptied})
        for one in (old, study)
    )
    for row, truth in zip(found.itertuples(), (before["label"], after["label"]), strict=True):
        expected = [f1_score(truth, own["predicted"], average="macro") for own in (before, after)]
        assert [row.before, row.after] == pytest.approx(expected)
        assert row.ci_low <= row.difference <= row.ci_high
        assert row.reviewed == row.relabelled == len(MISLABELLED & set(tested)) + 1
    assert "flatter" in correction.sheet(study).reading


def test_reports_keep_their_ids_when_the_table_has_none(project):
    rows = make_rows()
    for row in rows:
        row["text"] = "- " + row["text"]
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", 'id = "id"\n', "")
    edit(project / "study.toml", "epochs = 4", "epochs = 1\nrecipe = 'inference'\nlayer_decay = 1")
    study = Study(sufo_core.run(project / "study.toml", project / "fresh", progress=False))
    review = mend(study, Review(study, "colour", "tester").unseen[:1])
    new = read_corpus(sufo_core.correct(project / "study.toml", study.folder, project / "new"))
    assert new.reports["text"].equals(study.reports["text"])
    assert new.settings.training == study.settings.training
    ((report_id, verdict),) = review.verdicts.items()
    held = corrected_table(study, Contents()).set_index("report_id")
    assert held.at[report_id, "colour"] == new.table.at[report_id, "colour"]
    assert held.at[report_id, "colour"] == verdict.corrected_label
    assert "text" not in held


def test_nothing_is_written_without_a_correction_or_from_a_changed_table(project, study):
    arguments = project / "study.toml", study.folder, project / "new"
    with pytest.raises(SufoError, match="No final verdict corrects"):
        sufo_core.correct(*arguments)
    mend(study, ["0007"])
    with pytest.raises(SufoError, match="exists"):
        sufo_core.correct(*arguments[:2], study.folder)
    write_rows(project / "reports.csv", make_rows(140))
    with pytest.raises(SufoError, match="not what"):
        sufo_core.correct(*arguments)
    assert not (project / "new").exists()


def test_two_rounds_keep_the_first_label_and_those_that_a_task_leaves_out(project):
    rows = [row | {"ward": "north"} for row in make_rows()]
    rows[1]["colour"], rows[2]["colour"] = "mauve", "n/a"
    edit(project / "study.toml", 'id = "id"', 'id = "id"\nkeep = "ward"')
    edit(project / "study.toml", 'label = "colour"', 'label = "colour"\nexclude = "n/a"')
    study, first = rerun(project, rows), rows[7]["colour"]
    second = next(name for name in study.label_names("colour") if name != first)
    for label in (second, "Mauve"):
        Review(study, "colour", "a").judge("0007", "wrong_label", corrected_label=label)
        out = project.with_name(f"{project.name}+")
        written = pd.read_csv(
            sufo_core.correct(project / "study.toml", study.folder, out).with_name("reports.csv"),
            dtype=str,
            keep_default_na=False,
        )
        for table in (written, corrected_table(study, Contents())):
            by_id = table.set_index("id").loc[["0001", "0002", "0007"]]
            assert by_id.filter(like="colour").drop(columns="colour_split").to_numpy().tolist() == [
                ["mauve", "mauve"],
                ["n/a", "n/a"],
                [label.lower(), first],
            ]
        study = rerun(project := out)
    # The label is too rare to train on, and the verdict stands all the same.
    assert "0007" not in study.labels("colour")
    assert sufo_core.show(study.folder, "verdicts")["review"].tolist() == ["reviewed"]
    assert "ward" not in corrected_table(study, Contents())
    assert "ward" in corrected_table(study, Contents(columns=("ward",)))
