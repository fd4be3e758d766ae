"""Labelling new reports, reviewing the rest, and a model that leaves its study."""

import shutil

import numpy as np
import pandas as pd
import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.cli import main
from sufo_core.corpus.reports import read_corpus
from sufo_core.prediction.labelling import _with_spot_checks
from sufo_core.review.session import Review
from sufo_core.study.batch_view import batch_view
from sufo_core.study.batches import batches
from tests.support import (
    SECRET,
    edit,
    make_model,
    make_pairs,
    make_rows,
    new_rows,
    rerun,
    shown,
    write_rows,
)

QUIET = {"progress": False, "device": "cpu"}


@pytest.fixture
def table(tmp_path):
    write_rows(tmp_path / "new.csv", new_rows())
    return tmp_path / "new.csv"


def test_the_studys_own_test_reports_get_their_stored_answers(project, study):
    found = sufo_core.predict(study.folder, project / "reports.csv", **QUIET)
    stored = sufo_core.show(study.folder, "predictions").query("split == 'test'")
    both = stored.merge(found, on=["task", "report_id"])
    assert len(both) == len(stored)
    assert both["predicted_x"].tolist() == both["predicted_y"].tolist()


def test_only_sure_answers_on_usual_reports_are_accepted(study, table, tmp_path, capsys):
    out = tmp_path / "labels.csv"
    options = ["--out", str(out), "--task", "size", "--accuracy", "0.9", "--text"]
    assert main(["predict", str(study.folder), str(table), *options]) == 0
    found = pd.read_csv(out, dtype=str, keep_default_na=False).set_index("report_id")
    assert list(found) == ["task", "predicted", "confidence", "status", "reason", "passage"]
    assert found.loc[["blank", "foreign"], "reason"].tolist() == [
        "blank text",
        "unlike the training reports",
    ]
    accepted = found[found["status"] == "accepted"]
    truth = {row["id"]: row["size"] for row in new_rows()}
    assert len(accepted) > 25
    assert accepted["predicted"].to_dict() == {one: truth[one] for one in accepted.index}
    assert all(truth[one] in passage for one, passage in accepted["passage"].items())
    said = capsys.readouterr().err
    assert ("Against the labels in this table" in said, SECRET in said) == (True, False)

    sufo_core.predict(study.folder, table, out, accuracy=0.999, tasks="size", device="cpu")
    assert "cannot show 99.9% accuracy" in capsys.readouterr().err
    assert set(pd.read_csv(out)["status"]) == {"review"}


@pytest.mark.parametrize(("model", "said"), [("tinny", "tiny"), ("ensemble", "model out")])
def test_a_model_that_cannot_answer_is_refused_with_what_to_do(study, table, model, said):
    with pytest.raises(SufoError, match=said):
        sufo_core.predict(study.folder, table, model=model, **QUIET)


def test_a_report_without_the_finding_goes_to_review(study, table, monkeypatch):
    monkeypatch.setattr("sufo_core.prediction.predictor.USUAL_SHARE", 1)
    found = sufo_core.predict(study.folder, table, tasks="size", accuracy=0.9, **QUIET)
    assert found.query("reason == 'no finding'")["report_id"].tolist() == ["silent"]


def test_corrections_count_for_the_model(study):
    def best():
        return (
            sufo_core.show(study.folder, "coverage").query("task == 'colour'")["accuracy"].iloc[-1]
        )

    before, review = best(), Review(study, "colour", "a")
    held_out = sufo_core.show(study.folder, "predictions").query(
        "task == 'colour' and split != 'train'"
    )
    for row in held_out.query("label != predicted").itertuples():
        review.judge(row.report_id, "wrong_label", corrected_label=row.predicted)
    assert before < best() == 1


def test_a_batch_is_reviewed_exported_and_trained_on_as_people_labelled_it(project, study, table):
    sufo_core.predict(study.folder, table, batch="May", accuracy=0.9, tasks="size", **QUIET)
    with pytest.raises(SufoError, match="has a batch named"):
        sufo_core.predict(study.folder, table, batch="May", **QUIET)
    review = Review(batch_view(study, batches(study.folder)["May"]), "size", "a")
    assert {"foreign", "silent"} < set(review.queue)
    assert "blank" not in review.queue
    right, wrong, unseen, *_ = review.listed.query("status == 'spot check'").index
    proposed = review.study.labels("size")
    other = {"large": "small", "small": "large"}[proposed[wrong]]
    review.judge(right, "clear")
    review.judge(wrong, "wrong_label", corrected_label=other)
    review.judge("silent", "not_reported")

    final = sufo_core.export(study.folder, batch="May").set_index("report_id")
    assert final.loc[
        [right, wrong, unseen, "silent", "foreign"], ["label", "given_by", "name"]
    ].to_numpy().tolist() == [
        [proposed[right], "person", "a"],
        [other, "person", "a"],
        [proposed[unseen], "model", "tiny"],
        ["", "person", "a"],
        ["", "undecided", ""],
    ]
    assert sufo_core.show(study.folder, "events").empty
    (progress,) = shown(study.folder, "batch_progress").itertuples()
    assert (progress.reviewed, progress.spot_checks, progress.accuracy) == (3, 2, 0.5)
    (external,) = shown(study.folder, "external_validation").itertuples()
    assert (external.reports, external.accepted_accuracy) == (len(new_rows()) - 3, 1)

    later = read_corpus(sufo_core.correct(project / "study.toml", study.folder, project / "next"))
    added = later.tasks["size"].labels.drop(study.reports.index)
    assert added.to_dict() == {right: proposed[right], wrong: other}

    rerun(project, [row | {"size": f"very {row['size']}"} for row in make_rows()])
    renamed = sufo_core.export(study.folder, batch="May").set_index("report_id")
    assert renamed.loc[[right, wrong], "label"].tolist() == [
        f"very {proposed[right]}",
        f"very {other}",
    ]


def test_a_site_whose_labels_differ_is_named_as_worse(project, tmp_path):
    edit(project / "study.toml", 'id = "id"', 'id = "id"\nkeep = "site"')
    study = rerun(project, [row | {"site": "home"} for row in make_rows()])
    rows = [row | {"site": "ab"[index % 2]} for index, row in enumerate(make_rows(260)[160:])]
    write_rows(
        tmp_path / "new.csv",
        [row | {"size": "large"} if row["site"] == "b" else row for row in rows],
    )
    sufo_core.predict(study.folder, tmp_path / "new.csv", batch="June", tasks="size", **QUIET)
    found = shown(study.folder, "batch_subgroups")
    assert dict(found[["subgroup", "outcome"]].to_numpy()) == {"a": "within noise", "b": "worse"}


def test_a_failure_leaves_no_file_and_no_batch(study, table, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sufo_core.prediction.labelling._with_spot_checks", stop)
    with pytest.raises(KeyboardInterrupt):
        sufo_core.predict(study.folder, table, tmp_path / "out.csv", batch="May", **QUIET)
    assert not list(tmp_path.glob("*out.csv")) + list((study.folder / "batches").iterdir())


def test_a_saved_model_answers_as_its_study_does_and_holds_no_text(study, table, tmp_path):
    folder = sufo_core.save_model(study.folder, tmp_path / "model", task="size", accuracy=0.9)
    expected = sufo_core.predict(study.folder, table, tasks="size", accuracy=0.9, **QUIET)
    shutil.rmtree(study.folder)
    pd.testing.assert_frame_equal(sufo_core.predict(folder, table, **QUIET), expected)
    assert {path.suffix for path in folder.iterdir()} == {".json", ".md", ".npz", ".safetensors"}
    own = (path for path in folder.iterdir() if not path.name.startswith("tokenizer"))
    assert not any(
        word.encode() in path.read_bytes()
        for path in own
        for word in (SECRET, '0007"', str(tmp_path))
    )


@pytest.mark.parametrize("model_type", ["bert", "roberta", "distilbert", "mpnet", "deberta-v2"])
def test_transformers_own_classifier_gives_the_same_logits(tmp_path, model_type):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from sufo_core.reading.reader import Reader
    from sufo_core.tasks import CLASSIFICATION
    from sufo_core.training.classifier import Classifier
    from sufo_core.training.fitted import FittedModel
    from sufo_core.training.pretrained import Pretrained
    from sufo_core.training.stock import save_as_stock_classifier

    source = Pretrained("tiny", make_model(tmp_path / "source", model_type))
    classifier = Classifier(source.load_weights(), source.tokenizer, 3)
    model = FittedModel(
        classifier, source, Reader(32), CLASSIFICATION, ["a", "b", "c"], apart=False
    )
    (folder := tmp_path / "saved").mkdir()
    model.save(folder)
    assert save_as_stock_classifier(model, folder)
    stock, text = AutoModelForSequenceClassification.from_pretrained(folder), "the olive sample"
    found = stock(**AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")).logits
    assert stock.config.id2label == {0: "a", 1: "b", 2: "c"}
    for own in (model, FittedModel.load(folder, "cpu")):
        np.testing.assert_allclose(found.detach(), own.predict([text]).logits, atol=0.02)


def test_scores_come_with_intervals_that_cover(scored, tmp_path):
    rows = make_pairs(500)[300:]
    write_rows(tmp_path / "pairs.csv", rows)
    folder = shutil.copytree(scored, tmp_path / "study")
    found = sufo_core.predict(
        folder, tmp_path / "pairs.csv", tasks="likeness", accuracy=0.8, **QUIET
    )
    covered = pd.Series([row["score"] for row in rows]).between(found["low"], found["high"])
    assert 0.65 < covered.mean() < 0.95
    assert (found["status"] == "accepted").mean() > 0.8


@pytest.mark.slow
def test_a_study_without_its_weights_is_told_what_to_run(format_1, table):
    first = format_1 / "first"
    with pytest.raises(SufoError, match="--retrain"):
        sufo_core.predict(first / "study", table, **QUIET)
    sufo_core.run(first / "study.toml", first / "study", retrain=True, **QUIET)
    assert len(sufo_core.predict(first / "study", table, **QUIET)) == 2 * len(new_rows())
    assert len(sufo_core.show(first / "study", "events")) == 11

    lost, kept = sorted((first / "study" / "models").iterdir())
    written = kept.stat().st_mtime_ns
    shutil.rmtree(lost)
    sufo_core.run(first / "study.toml", first / "study", retrain=True, **QUIET)
    assert (lost.is_dir(), kept.stat().st_mtime_ns) == (True, written)


def test_spot_checks_are_a_tenth_of_the_accepted_within_limits():
    sizes = {"few": 6, "small": 80, "usual": 250, "large": 5000}
    tasks = [task for task, size in sizes.items() for _ in range(size)]
    answers = pd.DataFrame({"task": tasks, "status": "accepted", "is_known": False})
    drawn = _with_spot_checks(answers).groupby("task")["is_spot_check"].sum()
    assert drawn.to_dict() == {"few": 6, "small": 10, "usual": 25, "large": 40}
