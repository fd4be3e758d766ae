"""Models that were trained elsewhere: checkpoints, saved features and the Trainer's callback."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as hf

import sufo_core
from sufo_core import SufoError
from sufo_core.corpus.outside import output_order
from sufo_core.study.reader import Study
from sufo_core.training.outside import OutsideClassifier
from sufo_core.training.pretrained import Pretrained
from tests.support import ARCHITECTURES, COLOURS, clusters, edit, make_model, make_rows, write_study

OUTPUTS = ["red", "green", "blue"]  # Not the study's order, which is alphabetical.
MAX_TOKENS = 9
STUDY_FILE = """
data = {{ path = "reports.csv", id = "id", text = "text", split = "split" }}
tasks.colour.label = "colour"
{model}
"""
ROWS = [
    row
    | {"text": f"Shade: {COLOURS[row['colour']]}. " + " ".join(row["text"].split()[-4 - i % 9 :])}
    | {"split": ["train", "train", "train", "validation", "test"][i % 5]}
    for i, row in enumerate(make_rows(120))
]


def trainer(source, out, named=True, **arguments):
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    names = {"id2label": dict(enumerate(OUTPUTS))} if named else {"num_labels": 3}
    hf.set_seed(0)
    examples = [
        dict(tokenizer(row["text"], truncation=True, max_length=MAX_TOKENS))
        | {"label": OUTPUTS.index(row["colour"])}
        for row in ROWS
    ]
    usual = {"num_train_epochs": 4, "learning_rate": 3e-3, "save_strategy": "epoch"}
    usual["lr_scheduler_type"] = "constant"
    made = hf.Trainer(
        hf.AutoModelForSequenceClassification.from_pretrained(source, **names),
        hf.TrainingArguments(out, use_cpu=True, disable_tqdm=True, **usual | arguments),
        processing_class=tokenizer,
        train_dataset=[e for e, row in zip(examples, ROWS, strict=True) if row["split"] == "train"],
    )
    return made, examples


def run(folder):
    return Study(
        sufo_core.run(folder / "study.toml", folder / "study", device="cpu", progress=False)
    )


def checkpoints_study(folder, source, out, more=""):
    trained = f"{{ checkpoints = '{out}', max_tokens = {MAX_TOKENS}{more} }}"
    model = f"models.mine = {{ source = '{source}', trained.colour = {trained} }}"
    return write_study(folder, ROWS, STUDY_FILE, model)


def features_study(folder, **changes):
    (mixed, _, apart), labels, _ = clusters()
    rows = [row | {"colour": OUTPUTS[label]} for row, label in zip(ROWS, labels, strict=True)]
    features = np.array([[mixed, mixed], [mixed, mixed], [mixed, apart]])
    arrays = {"report_ids": [row["id"] for row in rows][::-1], "features": features[:, :, ::-1]}
    np.savez(folder / "mine.npz", **arrays | changes)
    write_study(folder, rows, STUDY_FILE, "[models.mine.trained.colour]\nfeatures = 'mine.npz'")
    return labels[::-1]


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """With weights large enough for the stock head to learn in a few steps."""
    return make_model(tmp_path_factory.mktemp("model"), initializer_range=0.15)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory, tiny_model):
    """A Trainer's output folder, with the logits of its last checkpoint."""
    out = tmp_path_factory.mktemp("elsewhere")
    made, examples = trainer(tiny_model, out)
    made.train()
    return out, made.predict(examples).predictions


def test_checkpoints_give_the_trainers_own_predictions(tmp_path, tiny_model, elsewhere):
    checkpoints_study(tmp_path, tiny_model, elsewhere[0])
    study = run(tmp_path)
    (mine,) = study.runs()
    logits = np.load(mine.folder / "logits.npy")
    np.testing.assert_allclose(logits[-1], elsewhere[1][:, ::-1], atol=1e-5)
    assert (mine.record.epochs, mine.record.head) == ([0, 1, 2, 3, 4], "trained")
    assert mine.grid("train")[1].shape == (3, 5, 72, 2)
    score = sufo_core.show(study.folder, "summary")["macro_f1"].iloc[0]
    assert score == mine.table("component_probing")["macro_f1"].iloc[-1] > 0.9
    assert mine.table("probing")["stage"].nunique() == 3
    assert mine.table("rsa")["pearson"].iloc[-1] < 0.95


def test_checkpoints_may_fall_between_epochs_and_lack_a_tokenizer(tmp_path, tiny_model):
    made, _ = trainer(
        tiny_model,
        tmp_path / "out",
        named=False,
        save_strategy="steps",
        save_steps=7,
        save_total_limit=3,
    )
    made.train()
    for tokenizer_file in (tmp_path / "out").glob("*/tokenizer*"):
        tokenizer_file.unlink()
    checkpoints_study(tmp_path, tiny_model, "out")
    with pytest.raises(SufoError, match=r"outputs \(LABEL_0, LABEL_1, LABEL_2\).*Give `labels`"):
        run(tmp_path)
    checkpoints_study(tmp_path, tiny_model, "out", f", labels = {OUTPUTS}")
    (mine,) = run(tmp_path).runs()
    assert mine.record.epochs == pytest.approx([0, 28 / 9, 35 / 9, 4], abs=1e-4)
    separation = sufo_core.show(mine.folder.parent.parent, "separation").query("model == 'mine'")
    assert set(separation["epoch"]) == set(mine.record.epochs)
    assert (mine.predictions["label"] == mine.predictions["predicted"]).mean() > 0.9


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_each_architectures_head_is_had_alone(tmp_path, model_type):
    kind = "AutoModelForSequenceClassification"
    saved = Pretrained("mine", make_model(tmp_path, model_type, kind, num_labels=3))
    model = getattr(hf, kind).from_pretrained(tmp_path)
    tokens = saved.tokenize_as_typed([(row["text"],) for row in ROWS[:9]])
    classifier = OutsideClassifier(model, saved.tokenizer, [2, 0, 1])
    snapshot = classifier.snapshot(tokens)
    alone = [model(**{k: torch.tensor([v]) for k, v in one.items()}).logits for one in tokens]
    np.testing.assert_allclose(snapshot.logits, torch.cat(alone).detach()[:, [2, 0, 1]], atol=1e-5)
    head = classifier.head(snapshot)
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(1)  # As training goes on, the head stays as it was.
    np.testing.assert_allclose(head(snapshot.features[-1]), snapshot.logits, atol=1e-5)


def test_a_head_that_pools_every_token_cannot_be_had_alone(tmp_path):
    kind = "AutoModelForSequenceClassification"
    saved = Pretrained("mine", make_model(tmp_path, "modernbert", kind, classifier_pooling="mean"))
    classifier = OutsideClassifier(
        getattr(hf, kind).from_pretrained(tmp_path), saved.tokenizer, [0, 1]
    )
    assert classifier.head(classifier.snapshot(saved.tokenize([("olive azure",)]))) is None


def test_a_head_of_ones_own_cannot_be_had_alone(tmp_path):
    saved = Pretrained("mine", make_model(tmp_path, kind="AutoModelForSequenceClassification"))
    model = hf.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    classifier = OutsideClassifier(model, saved.tokenizer, [0, 1])
    snapshot = classifier.snapshot(saved.tokenize([("olive azure",)]))
    model.my_head = model._modules.pop("classifier")
    assert classifier.head(snapshot) is None


def test_outputs_are_matched_by_name_or_by_being_their_own_numbers():
    assert output_order("mine", ["5", "2", "3.0", "4"], ["3", "4", "5"]) == [2, 3, 0]
    assert output_order("mine", ["LABEL_0", "LABEL_1"], ["0", "1"]) == [0, 1]
    for outputs in (["LABEL_0", "LABEL_1"], ["1", "1", "2"]):
        with pytest.raises(SufoError, match="do not name the task's labels"):
            output_order("mine", outputs, ["1", "2"])


def test_what_is_not_that_models_fine_tuning_is_refused(tmp_path, tiny_model, elsewhere):
    other = make_model(tmp_path / "other", num_hidden_layers=2)
    for source, out, cause in [
        (other, elsewhere[0], "another shape than its source"),
        (tiny_model, tiny_model, "lacks classifier"),
        (tiny_model, "nowhere", "holds no checkpoint-N folder"),
    ]:
        checkpoints_study(tmp_path, source, out)
        with pytest.raises(SufoError, match=cause):
            run(tmp_path)


def test_the_splits_must_be_those_of_the_training(tmp_path, tiny_model, elsewhere):
    study_file = checkpoints_study(tmp_path, tiny_model, elsewhere[0])
    edit(study_file, ', split = "split"', "")
    with pytest.raises(SufoError, match="must say which reports it saw"):
        sufo_core.check(study_file)


def test_saved_features_are_matched_by_id_and_need_no_torch(tmp_path):
    features_study(tmp_path)
    script = "sufo_core.run('study.toml', 'study'); assert 'torch' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", f"import sys, sufo_core; {script}"], cwd=tmp_path, check=True
    )
    (mine,) = Study(tmp_path / "study").runs()
    assert (mine.record.best_epoch, mine.record.head) == (2, "probe")
    assert (mine.predictions["label"] == mine.predictions["predicted"]).all()
    assert sufo_core.show(tmp_path / "study", "onset").iloc[0][["layer", "epoch"]].tolist() == [
        2,
        2,
    ]


def test_saved_logits_are_the_predictions(tmp_path):
    logits = np.tile(np.eye(3)[(features_study(tmp_path) + 1) % 3], (3, 1, 1))
    features_study(tmp_path, logits=logits, epochs=[0, 0.5, 7])
    edit(tmp_path / "study.toml", "features =", f"labels = {OUTPUTS}\nfeatures =")
    (mine,) = run(tmp_path).runs()
    assert mine.record.epochs == [0, 0.5, 7]
    assert set(mine.predictions.query("label == 'red'")["predicted"]) == {"green"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"features": np.zeros((2, 120, 8))}, r"needs \(epochs, layers, reports, width\)"),
        ({"features": np.full((2, 2, 120, 8), np.nan)}, "finite numbers"),
        ({"report_ids": np.arange(120)}, "report_ids lacks 0000, 0001"),
        ({"report_ids": ["0001"] * 120}, "120 different ids"),
        ({"report_ids": np.array(["0001"], dtype=object)}, "not a file of plain arrays"),
        ({"epochs": [1, 2, 3]}, "3 rising numbers, from 0"),
        ({"logits": np.zeros((3, 120, 2))}, r"needs \(3, 120, 3\)"),
        ({"logits": np.zeros((3, 120, 3))}, "Give `labels`"),
        ({"logit": np.zeros(1)}, "Did you mean 'logits'"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(tmp_path, changes, cause):
    features_study(tmp_path, **changes)
    with pytest.raises(SufoError, match=cause):
        run(tmp_path)


def record(folder, source, **arguments):
    made, examples = trainer(source, folder / "out", save_strategy="no", **arguments)
    made.add_callback(
        sufo_core.trainer_callback(
            folder / "study.toml",
            folder / "study",
            task="colour",
            model="live",
            max_tokens=MAX_TOKENS,
        )
    )
    made.train()
    return made.predict(examples).predictions


def test_the_callback_records_what_the_checkpoints_hold_and_changes_nothing(
    tmp_path, tiny_model, elsewhere
):
    checkpoints_study(tmp_path, tiny_model, elsewhere[0])
    assert np.array_equal(record(tmp_path, tiny_model), elsewhere[1])
    saved, live = run(tmp_path).runs()
    assert (live.id.model, live.id.seed, live.id.origin) == ("live", 42, "callback")
    for table in ("history", "rsa", "component_probing"):
        np.testing.assert_allclose(live.table(table), saved.table(table), atol=1e-3)
    between = sufo_core.show(tmp_path / "study", "model_rsa")
    assert between["pearson"].tolist() == pytest.approx([1] * 6, abs=1e-3)


def test_recorded_runs_outlive_reruns_and_wait_out_a_changed_table(tmp_path, tiny_model, capsys):
    write_study(tmp_path, ROWS, STUDY_FILE, "")
    for seed in (2, 1, 2):
        record(tmp_path, tiny_model, seed=seed, num_train_epochs=1)
    assert [one.id.seed for one in run(tmp_path).runs()] == [1, 2]
    shutil.copy(tmp_path / "reports.csv", tmp_path / "kept.csv")
    write_study(tmp_path, [ROWS[0] | {"text": "An addendum."}, *ROWS[1:]], STUDY_FILE, "")
    assert run(tmp_path).runs() == []
    assert "Recorded runs of live are set aside" in capsys.readouterr().err
    shutil.copy(tmp_path / "kept.csv", tmp_path / "reports.csv")
    assert list(run(tmp_path).models) == ["live"]


def test_the_callback_refuses_before_training(tmp_path, tiny_model, elsewhere):
    study_file = checkpoints_study(tmp_path, tiny_model, elsewhere[0])
    for out, task, model, cause in [
        ("study", "color", "live", "Did you mean 'colour'"),
        ("study", "colour", "mine", "is taken"),
        (".", "colour", "live", "not empty and is not a study"),
    ]:
        with pytest.raises(SufoError, match=cause):
            sufo_core.trainer_callback(study_file, tmp_path / out, task=task, model=model)
    with pytest.raises(SufoError, match="Give `labels`"):
        record(tmp_path, tiny_model, named=False)
    write_study(tmp_path, ROWS, STUDY_FILE, "models.typo.source = 'no/such'")
    with pytest.raises(SufoError, match="Model typo"):
        sufo_core.trainer_callback(study_file, tmp_path / "study", task="colour", model="live")
