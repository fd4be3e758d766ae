import json
import os
import shutil
import stat

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score

import sufo_core
from sufo_core import SufoError
from sufo_core.pipeline import execute
from sufo_core.queue.entries import task_order
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from sufo_core.study.writer import claim
from sufo_core.training.classifier import Features
from tests.support import (
    ARCHITECTURES,
    MISLABELLED,
    RELABEL,
    SECRET,
    edit,
    make_model,
    make_rows,
    shown,
    write_rows,
    write_study,
)


@pytest.fixture
def rerun(project, monkeypatch):
    """Runs the project again, and returns the (task, model, seed, fold) that were trained."""
    run_job = execute.conclude

    def run():
        trained = []

        def spy(folder, job, *more):
            trained.append((job.id.task, job.id.model, job.id.seed, job.id.fold))
            return run_job(folder, job, *more)

        monkeypatch.setattr(execute, "conclude", spy)
        sufo_core.run(project / "study.toml", project / "study", device="cpu", progress=False)
        return trained

    return run


def test_the_model_learns_from_passages_and_wrong_labels_head_the_queue(trained):
    summary = (
        sufo_core.show(trained / "study", "summary").query("model == 'tiny'").set_index("task")
    )
    assert summary.loc["size", "macro_f1"] == 1
    queue = sufo_core.show(trained / "study", "queue").query("task == 'colour'")
    # By chance, fewer than one of the ten wrong labels would be among the first ten.
    found = queue[:10][queue["report_id"][:10].isin(MISLABELLED)]
    assert len(found) >= 6
    suggested = found["suggested_label"].map(RELABEL)
    assert (suggested == found["label"]).mean() > 0.5
    assert (suggested == found["label"])[suggested.notna()].all()
    assert queue["rank"].tolist() == list(range(1, len(queue) + 1))


def test_every_layer_and_epoch_is_kept_and_the_plane_is_the_best_checkpoints(study):
    run = study.runs("colour")[0]
    reports, grid = run.grid("validation+test")
    assert grid.shape == (3, 5, len(reports), 2)
    assert np.load(run.folder / "logits.npy").shape == (5, 150, 3)
    features = np.load(study.folder / "cache" / run.id.key / "features.npy")[-1].astype(float)
    train = (run.predictions["split"] == "train").to_numpy()
    expected = PCA(2, svd_solver="full").fit(features[train]).transform(features)
    np.testing.assert_allclose(run.predictions[["pc1", "pc2"]], expected, atol=1e-4)
    in_grid = run.grid("train")[1][-1, int(run.record.best_epoch)]
    np.testing.assert_allclose(abs(in_grid), abs(expected[train]), atol=1e-4, rtol=1e-3)


# The study that is used here has no such rows, blind review, answers, kept column, audit or batch.
# The tests of those features check their tables, with `shown`.
NEED_MORE_INPUT = {"left_out", "controls", "before_after", "answers", "subgroups"}
NEED_MORE_INPUT |= {"audit", "batch_progress", "external_validation", "batch_subgroups"}


def test_every_table_has_rows_and_no_report_text(compared, tmp_path):
    study = Study(shutil.copytree(compared, tmp_path / "study"))
    for reviewer in ("one", "two"):
        Review(study, "colour", reviewer).judge("0007", "boundary", note=SECRET)
    empty = set()
    for name in sufo_core.tables(study.folder):
        table = sufo_core.show(study.folder, name)
        empty |= set() if len(table) else {name}
        assert SECRET not in table.to_csv(), name
    assert empty <= NEED_MORE_INPUT


def test_a_rerun_does_only_what_changed(project, rerun, tmp_path):
    shutil.rmtree(project / "study" / "cache")
    edit(project / "study.toml", "The <i>shade</i>", "The shade")
    write_rows(project / "reports.csv", make_rows()[::-1])
    assert rerun() == []
    assert Study(project / "study").settings.tasks["colour"].description.startswith("The shade")

    rows = make_rows()
    rows[7]["size"] = ""
    write_rows(project / "reports.csv", rows)
    splits = sufo_core.show(project / "study", "splits")
    assert rerun() == [("size", "tiny", 0, 0)]
    assert len(sufo_core.show(project / "study", "splits").merge(splits)) == len(splits) - 1
    assert shown(project / "study", "left_out").to_numpy().tolist() == [
        ["size", "0007", "unknown label"]
    ]
    assert len(list((project / "study" / "inputs").iterdir())) == 1

    other = make_model(tmp_path / "other", "distilbert")
    edit(project / "study.toml", "[training]", f"[models.other]\nsource = '{other}'\n[training]")
    assert rerun() == [("colour", "other", 0, 0), ("size", "other", 0, 0)]
    outliers = sufo_core.show(project / "study", "outliers").query("task == 'colour'")
    flagged_by = task_order(Study(project / "study"), "colour")["flagged_by"]
    assert "tiny; other" in flagged_by[outliers["report_id"]].tolist()
    # Only the first model's runs on this task still have their features.
    assert set(sufo_core.show(project / "study", "model_rsa")["task"]) == {"size"}


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_each_architecture_learns_and_is_analysed(tmp_path, model_type):
    rows = [row | {"text": " ".join(row["text"].split()[-6:])} for row in make_rows(90)]
    study_file = write_study(tmp_path, rows, model=make_model(tmp_path / "model", model_type))
    edit(study_file, '[tasks.colour]\nlabel = "colour"', '[tasks.also_size]\nlabel = "size"')
    edit(study_file, "epochs = 4", "epochs = 5\nlayer_decay = 0.9")
    study = sufo_core.run(study_file, tmp_path / "study", device="cpu", progress=False)
    assert sufo_core.show(study, "scores")["accuracy"].min() == 1
    assert sufo_core.show(study, "component_probing")["macro_f1"].iloc[-1] == 1


def test_layer_decay_is_refused_before_training_where_layers_share_weights(project, rerun):
    albert = make_model(project / "albert", "albert")
    edit(project / "study.toml", "[training]", f"[models.last]\nsource = '{albert}'\n[training]")
    edit(project / "study.toml", "epochs = 4", "layer_decay = 0.8")
    with pytest.raises(SufoError, match="Model last: albert has no separate layers"):
        rerun()
    assert len(list((project / "study" / "runs").iterdir())) == 2


def test_an_interrupted_study_opens_and_resumes_to_the_same_result(project, rerun, monkeypatch):
    whole = sufo_core.show(project / "study", "predictions")
    shutil.rmtree(Study(project / "study").runs("size")[0].folder)

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("sufo_core.study.writer._write_tables", disk_full)
        with pytest.raises(OSError, match="No space"):
            rerun()
    assert sufo_core.show(project / "study", "runs")["status"].tolist() == ["done", "waiting"]
    assert set(sufo_core.show(project / "study", "predictions")["task"]) == {"colour"}
    assert rerun() == [("size", "tiny", 0, 0)]
    assert sufo_core.show(project / "study", "predictions").equals(whole)


def test_folds_are_pooled_and_seeds_averaged(project, rerun):
    edit(project / "study.toml", "epochs = 4", "epochs = 2\nfolds = 3\nseeds = [0, 1]")
    assert len(rerun()) == 12
    tested = sufo_core.show(project / "study", "predictions").query("split == 'test'")
    by_seed = [
        f1_score(rows["label"], rows["predicted"], average="macro")
        for _, rows in tested[tested["task"] == "colour"].groupby("seed")
    ]
    colour = sufo_core.show(project / "study", "summary").iloc[0]
    assert (colour["seeds"], colour["test_reports"]) == (2, 150)
    assert colour["macro_f1"] == pytest.approx(np.mean(by_seed))
    assert colour["macro_f1_sd"] == pytest.approx(np.std(by_seed, ddof=1))
    assert colour["ci_low"] < colour["macro_f1"] < colour["ci_high"]


@pytest.mark.parametrize(("rate", "status"), [("1e-12", "collapsed"), ("1e30", "diverged")])
def test_a_failed_run_says_so_and_its_outliers_are_not_queued(project, rerun, rate, status):
    edit(project / "study.toml", "3e-3", f'{rate}\nhead = "random"')
    rerun()
    assert sufo_core.show(project / "study", "runs")["status"].tolist() == [status] * 2
    assert set(sufo_core.export(project / "study")["status"]) == {"inside"}
    for name in sufo_core.tables(project / "study"):
        assert len(sufo_core.show(project / "study", name).columns)


def test_reading_the_start_and_the_papers_rectangles_are_choices(project, rerun):
    before = sufo_core.show(project / "study", "rectangles")
    edit(project / "study.toml", "[training]", '[analysis]\nrectangles = "kmeans"\n[training]')
    assert rerun() == []
    assert not sufo_core.show(project / "study", "rectangles").equals(before)
    edit(project / "study.toml", "epochs = 4", 'epochs = 1\nread = "start"')
    rerun()
    assert set(sufo_core.show(project / "study", "passages")["start"]) == {0}


def test_a_rerun_clears_its_old_cache_but_no_verdict_and_no_file_of_the_users(
    study, project, rerun
):
    Review(study, "colour", "tester").judge("0007", "boundary")
    stored = (study.folder / "verdicts.duckdb").read_bytes()
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    (study.folder / "cache" / "mine").mkdir()
    assert len(rerun()) == 2
    assert (study.folder / "cache" / "mine").exists()
    assert not (study.folder / "cache" / study.runs()[0].id.key).exists()
    assert (study.folder / "verdicts.duckdb").read_bytes() == stored
    assert sufo_core.show(study.folder, "verdicts")["review"].tolist() == ["reviewed"]


def test_a_model_that_cannot_load_leaves_the_study_as_it_was(project, rerun):
    manifest = (project / "study" / "manifest.json").read_bytes()
    edit(project / "study.toml", "[training]", "[models.typo]\nsource = 'no/such'\n[training]")
    with pytest.raises(SufoError, match="Model typo"):
        rerun()
    assert (project / "study" / "manifest.json").read_bytes() == manifest


def test_a_folder_that_is_busy_foreign_or_newer_is_refused(project, rerun):
    with claim(project / "study"), pytest.raises(SufoError, match="Another sufo run"):
        rerun()
    with pytest.raises(SufoError, match="not empty and is not a study"):
        sufo_core.run(project / "study.toml", project, progress=False)
    manifest = project / "study" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(SufoError, match="newer SUFO"):
        rerun()


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_what_holds_patients_data_is_private_to_its_owner(trained, study, tmp_path):
    Review(study, "colour", "tester").skip("0007")
    sufo_core.export(study.folder, tmp_path / "out.csv")
    study.folder.chmod(0o755)  # As unpacking leaves it.
    sufo_core.run(study.folder.with_name("study.toml"), study.folder, progress=False)
    files = [
        study.folder / "verdicts.duckdb",
        *study.folder.glob("backups/*"),
        tmp_path / "out.csv",
    ]
    for path in (trained / "study", study.folder, *files):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_seeds_share_their_untuned_features(tmp_path, tiny_model, monkeypatch):
    study_file = write_study(tmp_path, make_rows(), model=tiny_model)
    edit(study_file, "epochs = 4", "epochs = 1\nseeds = [0, 1]")
    calls, extract = [], Features.extract

    def counted(self, rows, *more, **options):
        calls.append((type(self), len(rows)))
        return extract(self, rows, *more, **options)

    monkeypatch.setattr(Features, "extract", counted)
    sufo_core.run(study_file, tmp_path / "study", progress=False)
    # For each of two tasks, the pretrained model's and the control's.
    assert calls.count((Features, 150)) == 2 * 2
