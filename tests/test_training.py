import numpy as np
import pytest
import torch

from sufo_core import SufoError
from sufo_core.corpus.passages import choose_passages, model_input
from sufo_core.corpus.study_file import Training
from sufo_core.training import finetune
from sufo_core.training.classifier import Classifier
from sufo_core.training.device import pick_device
from sufo_core.training.finetune import Examples, FineTuning
from sufo_core.training.pretrained import Pretrained
from tests.support import edit, make_model, make_rows

TEXTS = ["shade : olive .", "the sample was cut and stained with care", "azure"]


def ignore(_):
    pass


def classifier(folder):
    pretrained = Pretrained("tiny", folder)
    encoder = pretrained.load_weights(attention_dropout=False)
    return pretrained, Classifier(encoder, pretrained.tokenizer, 3).eval()


def tuning(folder, **settings):
    pretrained = Pretrained("tiny", folder)
    labels = (np.arange(120) % 10 == 0).astype(int)
    texts = ["shade : olive" if label else "shade : azure" for label in labels]
    splits = np.repeat(["train", "validation"], [100, 20])
    examples = Examples(pretrained.tokenize(texts), labels, splits, 2)
    training = Training(learning_rate=2e-3, **settings)
    return FineTuning(pretrained, examples, training, seed=0, device="cpu", advance=ignore)


@pytest.mark.parametrize(
    "model_type",
    ["bert", "roberta", "xlm-roberta", "distilbert", "mpnet", "deberta-v2", "modernbert"],
)
def test_features_are_those_of_the_stock_forward_pass(tmp_path, model_type):
    pretrained, model = classifier(make_model(tmp_path, model_type))
    tokens = pretrained.tokenize(TEXTS)
    features = model.extract(tokens, ignore)
    assert features.shape == (3, 3, 32)
    for row, report in enumerate(tokens):
        alone = {key: torch.tensor([ids]) for key, ids in report.items()}
        states = model.encoder(**alone, output_hidden_states=True).hidden_states
        expected = torch.stack(states[1:])[:, 0, 0].detach()
        np.testing.assert_allclose(features[:, row], expected, atol=1e-5)


def test_the_fast_path_has_the_stock_gradients(tiny_model):
    pretrained, model = classifier(tiny_model)
    assert model.use_fast_path
    weights = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    gradients = []
    for model.use_fast_path in (True, False):
        loss = model(pretrained.tokenize(TEXTS)).square().sum()
        gradients.append(torch.autograd.grad(loss, weights))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_kept_embedding_gradient_trains_as_a_fresh_one_does(tiny_model, monkeypatch):
    fast = tuning(tiny_model).train_epoch()
    monkeypatch.setattr(finetune, "_reuse_embedding_gradient", ignore)
    np.testing.assert_allclose(fast.logits, tuning(tiny_model).train_epoch().logits, atol=1e-3)


def test_batches_hold_rare_and_common_labels_alike(tiny_model):
    run, drawn = tuning(tiny_model), []
    step = run._take_step
    run._take_step = lambda rows: (drawn.extend(rows), step(rows))
    run.train_epoch()
    assert max(drawn) < 100
    assert 0.35 < np.mean(np.array(drawn) % 10 == 0) < 0.65


def test_the_best_checkpoint_may_lie_inside_an_epoch(tiny_model, monkeypatch):
    scores = iter([0.1, 0.9, 0.2, 0.3, 0.2, 0.1, 0.1])
    monkeypatch.setattr(finetune, "macro_f1", lambda _: next(scores))
    run = tuning(tiny_model, epochs=2, validate_every=5)
    run.train_epoch(), run.train_epoch()
    assert [validation.step for validation in run.history] == [5, 10, 13, 15, 20, 25, 26]
    assert run.best.step == 10
    logits = torch.tensor(run.best_snapshot().logits[100:])
    loss = torch.nn.functional.cross_entropy(logits, (torch.arange(20) % 10 == 0).long())
    assert loss.item() == pytest.approx(run.best.validation_loss, abs=1e-5)


def test_passages_fit_the_real_tokenizer_without_truncation(tiny_model):
    pretrained = Pretrained("tiny", tiny_model)
    texts = [row["text"] for row in make_rows(20)]
    passages = choose_passages(texts, ["shade"], [pretrained.budget(30)])
    tokens = pretrained.tokenize(list(map(model_input, texts, passages)))
    assert max(len(report["input_ids"]) for report in tokens) == 30


def test_a_report_cannot_spell_a_special_token(tiny_model):
    pretrained = Pretrained("tiny", tiny_model)
    (report,) = pretrained.tokenize(["olive [SEP] azure"])
    assert report["input_ids"].count(pretrained.tokenizer.sep_token_id) == 1


def test_what_cannot_work_is_refused_by_name(tmp_path):
    with pytest.raises(SufoError, match="t5 is not an encoder"):
        Pretrained("mine", make_model(tmp_path, "t5", d_ff=16))
    with pytest.raises(SufoError, match=r"mine: cannot load no/such.*copy the model to a folder"):
        Pretrained("mine", "no/such")


def test_a_checkpoint_with_missing_weights_is_not_filled_in_at_random(tmp_path):
    edit(make_model(tmp_path) / "config.json", '"num_hidden_layers": 3', '"num_hidden_layers": 4')
    with pytest.raises(SufoError, match=r"lacks encoder\.layer\.3"):
        classifier(tmp_path)


@pytest.mark.parametrize(
    ("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_picked(monkeypatch, cuda, mps, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device() == device
    assert pick_device("cpu") == "cpu"
    if not cuda:
        with pytest.raises(SufoError, match="No cuda device"):
            pick_device("cuda")
