"""Default training, the fitted model that it leaves, and what a rerun keeps."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoModel

import sufo_core
from sufo_core import SufoError
from sufo_core.config.schedule import schedule
from sufo_core.config.training import Training
from sufo_core.corpus.reports import read_corpus, report_parts
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.plan import make_plan
from sufo_core.study.ensemble import ensemble_predictions, mixture_weights
from sufo_core.study.reader import Study
from sufo_core.study.writer import write_inputs
from sufo_core.training.classifier import Features
from sufo_core.training.fitted import FittedModel
from sufo_core.training.heads import cosines
from sufo_core.training.pretrained import Pretrained
from tests.support import edit, make_model, make_rows, write_rows, write_study


def plan(study_file, folder):
    """Brings a study's inputs up to date, and trains nothing."""
    corpus = read_corpus(study_file)
    earlier = Study(folder) if (folder / "manifest.json").exists() else None
    planned = make_plan(corpus, Models(corpus), earlier, [])
    write_inputs(folder, planned.manifest, planned.tables)
    return planned


def saved_model(study, run):
    return FittedModel.load(study.folder / "models" / run.id.key, "cpu")


def test_a_saved_model_gives_the_studys_own_answers(trained, scored):
    for study in (Study(trained / "study"), Study(scored)):
        for run in study.runs():
            test = run.predictions.query("split == 'test'")
            reports = study.reports.loc[test["report_id"], ["text", "second"]].to_numpy()
            found = saved_model(study, run).predict([report_parts(*own) for own in reports])
            if run.kind.noun == "label":
                assert found.answers.tolist() == test["predicted"].tolist()
            else:
                np.testing.assert_allclose(found.answers, test["predicted"], atol=2)
            stored = [study.passages(run.id.task, one) for one in test["report_id"]]
            assert list(map(sorted, found.passages)) == stored


def test_a_saved_model_answers_on_new_text_and_a_broken_one_is_refused(study, tmp_path):
    (run,) = study.runs("size")
    folder = shutil.copytree(study.folder / "models" / run.id.key, tmp_path / "model")
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}
    model, text = FittedModel.load(folder, "cpu"), make_rows(1)[0]["text"].rpartition(":")[0]
    found = model.predict([f"{text}: large.", f"{text}: small.", ""])
    assert found.answers[:2].tolist() == ["large", "small"]
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1, rtol=1e-5)
    assert not len(model.predict([]).answers)
    (folder / "head.safetensors").write_bytes(b"")
    with pytest.raises(SufoError, match="no whole model"):
        FittedModel.load(folder)


@pytest.mark.parametrize("model_type", ["bert", "xlnet"])
def test_a_pair_read_apart_gives_the_cosine_of_its_mean_states(tmp_path, model_type):
    pretrained = Pretrained("tiny", make_model(tmp_path, model_type))
    pairs = [("olive", "the sample was cut"), ("stained with care", "azure")]
    features = Features(pretrained.load_weights(), pretrained.tokenizer)
    stock = AutoModel.from_pretrained(tmp_path)
    expected = [
        torch.cosine_similarity(
            *(stock(**pretrained.tokenizer(own, return_tensors="pt"))[0].mean(1) for own in pair)
        ).item()
        for pair in pairs
    ]
    found = cosines(features.extract(pretrained.tokenize(pairs, apart=True))[-1])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("reports", "labels", "epochs"),
    [(40, 2, 30), (280, 3, 10), (800, 2, 5), (800, 32, 6), (50_000, 2, 3), (64, 1, 5)],
)
def test_the_epochs_follow_the_data_unless_they_are_given(reports, labels, epochs):
    found = schedule(Training(), reports, labels)
    assert (found.recorded[0], found.recorded[-1]) == (0, epochs)
    assert schedule(Training(epochs=2), reports, labels).recorded == [0, 1, 2]


def test_the_recipes_have_none_of_our_additions():
    for recipe in ("pathology", "inference", "similarity"):
        own = Training(recipe=recipe)
        assert (own.read, own.pairs, own.head) == ("focus", "together", "random")
        assert (own.balance, own.label_smoothing, own.checkpoint) == (1, 0, "best")
    assert (Training().checkpoint, Training(select_by="accuracy").checkpoint) == ("last", "best")


def test_a_run_that_has_not_learned_is_tried_again_more_gently(tmp_path, tiny_model, monkeypatch):
    study_file = write_study(tmp_path, make_rows(60), model=tiny_model)
    edit(study_file, '[tasks.colour]\nlabel = "colour"', '[tasks.also_size]\nlabel = "size"')
    edit(study_file, "epochs = 4", "")
    edit(study_file, "3e-3", "3.0")
    monkeypatch.setattr("sufo_core.config.schedule.FEWEST_STEPS", 60)
    monkeypatch.setattr("sufo_core.pipeline.own.SECOND_TRY_RATE", 1e-3)
    study = Study(sufo_core.run(study_file, tmp_path / "study", device="cpu", progress=False))
    (run,) = study.runs("size")
    assert run.record.learning_rate == pytest.approx(3e-3)
    assert run.record.epochs == [0, 2.2, 4.4, 6.6, 8.8, 11]
    assert (run.predictions["predicted"] == run.predictions["label"]).all()


def test_no_test_label_shapes_what_its_fold_reads(tmp_path, tiny_model):
    rows, folder = make_rows(90), tmp_path / "study"
    study_file = write_study(tmp_path, rows, model=tiny_model)
    edit(study_file, "epochs = 4", "folds = 3")
    before = [case for case in plan(study_file, folder).cases if case.task == "size"]
    tested = set(before[0].reports.query("split == 'test'")["report_id"])
    write_rows(
        tmp_path / "reports.csv",
        [row | {"size": "large"} if row["id"] in tested else row for row in rows],
    )
    after = [case for case in plan(study_file, folder).cases if case.task == "size"]
    saved = [[case.readers.reader.to_json() for case in own] for own in (before, after)]
    assert np.equal(*saved).tolist() == [True, False, False]
    assert after[0].passages.rows == before[0].passages.rows


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("epochs = 4", "epochs = 4\nfolds = 3"),
        ('label = "colour"', 'label = "colour"\nexclude = ["red"]'),
        ("[tasks.colour]", "[tasks.hue]"),
    ],
)
def test_a_setting_that_is_changed_back_gives_the_same_runs(tmp_path, tiny_model, old, new):
    study_file, folder = write_study(tmp_path, make_rows(50), model=tiny_model), tmp_path / "study"
    plan(study_file, folder)
    write_rows(tmp_path / "reports.csv", make_rows(80))  # So its splits are not a new study's.
    before = plan(study_file, folder).manifest
    assert plan(study_file, tmp_path / "new").manifest.runs != before.runs
    edit(study_file, old, new)
    assert plan(study_file, folder).manifest.runs != before.runs
    plan(study_file, folder)
    edit(study_file, new, old)
    assert plan(study_file, folder).manifest.runs == before.runs


def test_a_finished_format_1_task_keeps_its_runs_until_it_changes(format_1):
    for name in ("pairs", "first"):
        study_file, folder = format_1 / name / "study.toml", format_1 / name / "study"
        old = Study(folder)
        passages = sufo_core.show(folder, "passages")
        for _ in range(2):
            sufo_core.run(study_file, folder, device="cpu", progress=False)
            assert Study(folder).manifest.runs == old.manifest.runs
            assert sufo_core.show(folder, "passages").equals(passages)
            assert not (folder / "models").exists()
    assert "L1 n-grams" in set(sufo_core.show(folder, "summary")["model"])
    edit(study_file, '["shade"]', '["shade", "colour"]')
    runs = plan(study_file, folder).manifest.runs
    assert [run.task for run in runs if run in old.manifest.runs] == ["size"]


def test_the_ensemble_trusts_what_does_well_on_validation(study):
    labels, sure = np.arange(200) % 2, np.array([[0.9, 0.1], [0.1, 0.9]])
    members, prior = np.stack([sure[labels], sure[1 - labels]]), np.array([0.3, 0.7])
    assert mixture_weights(members, labels, prior)[0] > 0.9
    np.testing.assert_allclose(mixture_weights(members[:, :0], labels[:0], prior), prior)
    (tested,) = ensemble_predictions(study, "size", "main")
    assert set(tested["split"]) == {"test"}
    assert tested["predicted"].equals(tested["label"])


@pytest.mark.slow
def test_importing_the_callback_leaves_its_hosts_settings_alone():
    code = (
        "import ctypes, os, torch, transformers\n"
        "class Watched(ctypes.CDLL):\n"
        "    def mallopt(*_): raise SystemExit('mallopt')\n"
        "ctypes.CDLL = Watched\n"
        "import sufo_core.pipeline.recorder, sufo_core.training.callback\n"
        "assert not {'OMP_WAIT_POLICY', 'LRU_CACHE_CAPACITY'} & os.environ.keys()\n"
    )
    subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": ":".join(sys.path)}, check=True)
