import re
from functools import partial

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM, get_linear_schedule_with_warmup

from sufo_core import SufoError
from sufo_core.config.training import Training
from sufo_core.reading.focus import Focus
from sufo_core.reading.passages import choose_passages, model_input
from sufo_core.stats import validation
from sufo_core.tasks import CLASSIFICATION
from sufo_core.training import fast_path, finetune, matmul, steps
from sufo_core.training.classifier import Classifier
from sufo_core.training.device import pick_device
from sufo_core.training.dropout import FastDropout
from sufo_core.training.finetune import Examples, FineTuning
from sufo_core.training.masked import masked_log_probabilities
from sufo_core.training.optimizer import follow_schedule, make_optimizer
from sufo_core.training.pooling import pool_pairs
from sufo_core.training.pretrained import Pretrained
from tests.support import ARCHITECTURES, edit, make_model, make_rows

TEXTS = [("shade : olive .",), ("the sample was cut and stained with care",), ("azure",)]
LONG_TEXTS = [("the sample was cut " * (fast_path.LONG_REPORT // 3),), *TEXTS]


def ignore(_):
    pass


def classifier(folder):
    pretrained = Pretrained("tiny", folder)
    encoder = pretrained.load_weights(attention_dropout=False)
    return pretrained, Classifier(encoder, pretrained.tokenizer, 3).eval()


def tuning(folder, **settings):
    pretrained = Pretrained("tiny", folder)
    labels = (np.arange(120) % 10 == 0).astype(int)
    texts = [("shade : olive" if label else "shade : azure",) for label in labels]
    splits = np.repeat(["train", "validation"], [100, 20])
    examples = Examples(CLASSIFICATION, pretrained.tokenize(texts), labels, splits, 2)
    training = Training(**{"learning_rate": 2e-3, "epochs": 5, "head": "random"} | settings)
    start = classifier(folder)[1].extract(examples.tokens)[-1]
    return FineTuning(
        pretrained, examples, training, seed=0, device="cpu", advance=ignore, start_features=start
    )


@pytest.mark.parametrize("model_type", [*ARCHITECTURES, "xlm-roberta"])
def test_features_are_those_of_the_stock_forward_pass(tmp_path, model_type):
    pretrained, model = classifier(make_model(tmp_path, model_type))
    tokens = pretrained.tokenize(TEXTS)
    features = model.extract(tokens, ignore)
    assert features.shape == (3, 3, 32)
    for row, report in enumerate(tokens):
        alone = {key: torch.tensor(ids).long()[None] for key, ids in report.items()}
        states = model.encoder(**alone, output_hidden_states=True).hidden_states
        expected = torch.stack(states[1:])[:, 0, -1 if model_type == "xlnet" else 0].detach()
        np.testing.assert_allclose(features[:, row], expected, atol=1e-5)


@pytest.mark.parametrize("model_type", ["bert", "distilbert"])
def test_the_gpus_padded_pass_gives_the_packed_ones_features(tmp_path, model_type):
    pretrained, model = classifier(make_model(tmp_path, model_type))
    batch = model.batcher.pad(pretrained.tokenize(TEXTS), model.device, length=16)
    torch.testing.assert_close(
        *(fast_path.layer_features(model.encoder, batch, packed=packed) for packed in (True, False))
    )


@pytest.mark.parametrize("model_type", ["bert", "distilbert"])
def test_the_padded_layer_compiles_whole_and_once(tmp_path, monkeypatch, model_type):
    graphs = []
    counted = torch.compile(
        fast_path._encoder_layer,
        backend=lambda graph, _: graphs.append(graph) or graph,
        fullgraph=True,
        dynamic=True,
    )
    monkeypatch.setattr(fast_path, "_compiled", lambda: counted)
    pretrained, model = classifier(make_model(tmp_path, model_type))
    for length in (17, 40):
        batch = model.batcher.pad(pretrained.tokenize(TEXTS), model.device, length)
        features = partial(fast_path.layer_features, model.encoder, batch, packed=False)
        torch.testing.assert_close(features(compiled=True), features())
    assert len(graphs) == 1


def test_rows_that_fill_a_recorded_batch_add_nothing(tmp_path):
    run, rows = tuning(make_model(tmp_path, hidden_dropout_prob=0.0)), np.array([0, 1, 2])
    gradients = []
    for size in (3, 8):
        run.model.zero_grad()
        batch = run._steps._batch(rows, len(rows), size)
        assert len(batch["input_ids"]) == size
        run._steps._add_gradient(batch)
        gradients.append(run.model.head.weight.grad)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("model_type", ["bert", "distilbert"])
def test_the_fast_path_has_the_stock_gradients(tmp_path, model_type):
    pretrained, model = classifier(make_model(tmp_path, model_type))
    assert model.use_fast_path
    weights = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    gradients = []
    for model.use_fast_path in (True, False):
        loss = model(model.batcher.pad(pretrained.tokenize(TEXTS), model.device)).square().sum()
        gradients.append(torch.autograd.grad(loss, weights))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("model_type", ["bert", "mpnet"])
def test_the_fast_matmul_gives_the_stock_features(tmp_path, monkeypatch, model_type):
    monkeypatch.setattr(matmul, "HAS_AVX512", True)
    pretrained, model = classifier(make_model(tmp_path, model_type, hidden_size=256))
    tokens = pretrained.tokenize(LONG_TEXTS)
    with torch.profiler.profile() as seen:
        features = model.extract(tokens)
    assert any("convolution" in event.name for event in seen.events())
    stock = AutoModel.from_pretrained(tmp_path)
    states = stock(**model.batcher.pad(tokens, model.device), output_hidden_states=True)
    expected = torch.stack(states.hidden_states[1:])[:, :, 0].detach()
    np.testing.assert_allclose(features, expected, atol=2e-5)


def test_mixed_precision_points_the_stock_gradients_way(tmp_path, monkeypatch):
    monkeypatch.setattr(matmul, "has_bfloat16", lambda _: True)
    pretrained, model = classifier(make_model(tmp_path, hidden_size=256, initializer_range=0.08))
    batch = model.batcher.pad(pretrained.tokenize(LONG_TEXTS), model.device)
    weights = [own for name, own in model.named_parameters() if re.search(r"layer.*weight", name)]
    with matmul.mixed_precision(model.encoder):
        mixed = model(batch)
    model.use_fast_path = False
    exact = model(batch)
    assert not torch.allclose(mixed, exact, atol=1e-4, rtol=0)
    slopes = (torch.autograd.grad(own.square().sum(), weights) for own in (mixed, exact))
    for ours, stock in zip(*slopes, strict=True):
        assert (ours - stock).norm() < 0.05 * stock.norm()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_every_architecture_learns_as_a_wide_model_would(tmp_path, monkeypatch, model_type):
    monkeypatch.setattr(matmul, "SMALLEST_WIDTH", 1)
    monkeypatch.setattr(matmul, "HAS_AVX512", True)
    monkeypatch.setattr(matmul, "has_bfloat16", lambda _: True)
    run = tuning(make_model(tmp_path, model_type), epochs=3, attention_dropout=True)
    for _ in range(3):
        run.train_stage()
    assert run.best.validation_macro_f1 == 1


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlnet"])
def test_training_only_the_used_words_changes_nothing(tmp_path, monkeypatch, model_type):
    folder = make_model(tmp_path, model_type)
    narrow = tuning(folder, weight_decay=0)
    logits = narrow.train_stage().logits
    assert len(narrow.model.encoder.get_input_embeddings().weight) < 10
    monkeypatch.setattr(finetune, "narrow_vocabulary", lambda *_: None)
    whole = tuning(folder, weight_decay=0)
    np.testing.assert_allclose(logits, whole.train_stage().logits, atol=1e-3)
    narrow.finish(), whole.finish()
    weights = narrow.model.state_dict(), whole.model.state_dict()
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)


def test_the_schedule_is_that_of_transformers(tiny_model):
    _, model = classifier(tiny_model)
    ours, theirs = (make_optimizer(model, model.encoder, Training()) for _ in range(2))
    schedule = get_linear_schedule_with_warmup(theirs, 4, 20)
    for step in range(20):
        follow_schedule(ours, step, 20, 0.2)
        assert [group["lr"] for group in ours.param_groups] == pytest.approx(schedule.get_last_lr())
        theirs.step(), schedule.step()


def test_fast_dropout_drops_its_share_independently_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = FastDropout(0.1), torch.ones(200_001)
    kept = dropout(ones)
    assert kept.mean().item() == pytest.approx(1, abs=0.003)
    by_place = (kept[1:] == 0).view(-1, 4).float()
    np.testing.assert_allclose(by_place.mean(dim=0), 0.1, atol=0.005)
    np.testing.assert_allclose(np.corrcoef(by_place.T), np.eye(4), atol=0.02)
    assert dropout.eval()(ones) is ones


def test_a_batch_too_large_for_memory_is_taken_in_pieces_to_the_same_end(tmp_path, monkeypatch):
    folder = make_model(tmp_path, hidden_dropout_prob=0.0)
    expected, add = tuning(folder).train_stage().logits, steps.Steps._add_gradient

    def within_three(self, batch):
        loss = add(self, batch)
        if len(batch["truth"]) > 3:
            raise torch.OutOfMemoryError
        return loss

    monkeypatch.setattr(steps.Steps, "_add_gradient", within_three)
    cramped = tuning(folder)
    np.testing.assert_allclose(cramped.train_stage().logits, expected, atol=1e-3)
    assert cramped._steps.at_once == 2


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_each_sentence_of_a_pair_is_pooled_over_its_own_tokens(tmp_path, model_type):
    pretrained, model = classifier(make_model(tmp_path, model_type))
    pairs = [("olive", "the sample was cut"), ("stained with care", "azure"), ("small", "large")]
    tokens = pretrained.tokenize(pairs)
    pooled = pool_pairs(model, tokens)
    for row, (first, second) in enumerate(pairs):
        alone = {key: torch.tensor(ids).long()[None] for key, ids in tokens[row].items()}
        states = model.encoder(**alone, output_hidden_states=True).hidden_states
        layers = torch.stack(states[1:])[:, 0].detach()
        words = pretrained.tokenizer.convert_ids_to_tokens(tokens[row]["input_ids"].tolist())
        a, b = (
            layers[:, [at for at, word in enumerate(words) if word.lstrip("▁") in own.split()]]
            for own in (first, second)
        )
        cls = layers[:, -1 if model_type == "xlnet" else 0]
        expected = [cls, a.mean(1), b.mean(1), a.amax(1), b.amax(1), torch.cat([a, b], 1).mean(1)]
        np.testing.assert_allclose(pooled[:, :, row], torch.stack(expected, dim=1), atol=1e-5)


@pytest.mark.parametrize(("balance", "share"), [(1, 0.5), (0.5, 0.25), (0, 0.1)])
def test_a_rare_label_is_drawn_as_often_as_balance_says(tiny_model, balance, share):
    run = tuning(tiny_model, balance=balance)
    drawn = np.concatenate([run._draw() for _ in range(30)])
    assert drawn.max() < 100
    assert np.mean(drawn % 10 == 0) == pytest.approx(share, abs=0.03)


def test_the_best_checkpoint_may_lie_inside_an_epoch(tiny_model, monkeypatch):
    scores = iter([0.1, 0.9, 0.2, 0.3, 0.2, 0.1, 0.1])
    monkeypatch.setattr(validation, "macro_f1", lambda _: next(scores))
    run = tuning(tiny_model, epochs=2, validate_every=5)
    run.train_stage(), run.train_stage()
    assert [moment.step for moment in run.history] == [5, 10, 13, 15, 20, 25, 26]
    assert run.best.step == 10
    logits = torch.tensor(run.finish().logits[100:])
    loss = torch.nn.functional.cross_entropy(logits, (torch.arange(20) % 10 == 0).long())
    assert loss.item() == pytest.approx(run.best.validation_loss, abs=1e-5)


def test_passages_fit_the_real_tokenizer_without_truncation(tiny_model):
    pretrained = Pretrained("tiny", tiny_model)
    texts = [row["text"] for row in make_rows(20)]
    passages = choose_passages(
        texts, list(map(Focus(("shade",)).hits, texts)), [pretrained.budget(30)]
    )
    tokens = pretrained.tokenize(list(map(model_input, texts, passages)))
    assert max(len(report["input_ids"]) for report in tokens) == 30


def test_a_report_cannot_spell_a_special_token(tiny_model):
    pretrained = Pretrained("tiny", tiny_model)
    (report,) = pretrained.tokenize([("olive [SEP] azure",)])
    assert report["input_ids"].tolist().count(pretrained.tokenizer.sep_token_id) == 1


def test_what_cannot_work_is_refused_by_name(tmp_path):
    with pytest.raises(SufoError, match="t5 is an encoder and a decoder"):
        Pretrained("mine", make_model(tmp_path, "t5", d_ff=16))
    with pytest.raises(SufoError, match=r"mine: cannot load no/such.*copy the model to a folder"):
        Pretrained("mine", "no/such")


@pytest.mark.parametrize(
    ("model_type", "changes", "cause"),
    [
        ("gpt2", {}, "has a classification token that does not see the text"),
        ("xmod", {"default_language": None}, "does not give one feature a layer from text alone"),
    ],
)
def test_what_only_a_trial_can_tell_is_refused_by_name(tmp_path, model_type, changes, cause):
    with pytest.raises(SufoError, match=f"mine: {model_type} {cause}"):
        Pretrained("mine", make_model(tmp_path, model_type, **changes)).try_out()


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_the_learning_rate_falls_from_layer_to_layer(tmp_path, model_type):
    _, model = classifier(make_model(tmp_path, model_type))
    optimizer = make_optimizer(model, model.encoder, Training(recipe="inference"))
    rates = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
    assert rates[model.head.weight] == 1e-4
    assert rates[model.encoder.get_input_embeddings().weight] == pytest.approx(1e-4 * 0.8**3)
    for number in range(3):
        own = {
            rates[weight]
            for name, weight in model.named_parameters()
            if re.search(rf"layers?\.{number}\.", name)
        }
        assert list(own) == pytest.approx([1e-4 * 0.8 ** (2 - number)])


def test_the_best_checkpoint_can_be_chosen_by_accuracy(tiny_model, monkeypatch):
    f1s, accuracies = iter([0.9, 0.1]), iter([0.1, 0.9])
    monkeypatch.setattr(validation, "macro_f1", lambda _: next(f1s))
    monkeypatch.setattr(validation, "accuracy", lambda _: next(accuracies))
    run = tuning(tiny_model, epochs=2, select_by="accuracy")
    run.train_stage(), run.train_stage()
    assert run.best.epoch == 2


def test_every_token_is_scored_once_and_masked(tmp_path):
    pretrained = Pretrained("tiny", make_model(tmp_path, kind="AutoModelForMaskedLM"))
    texts = ["the sample was cut and stained with care on arrival", "unheard olive"]
    model, expected = AutoModelForMaskedLM.from_pretrained(tmp_path), []
    for text in texts:
        ids = pretrained.tokenizer(text, return_tensors="pt")["input_ids"]
        places = range(1, ids.shape[1] - 1)
        for place in places:
            masked = ids.clone()
            masked[0, [other for other in places if (other - place) % 8 == 0]] = 4
            expected.append(model(masked).logits[0, place].log_softmax(0)[ids[0, place]].item())
    found = masked_log_probabilities(pretrained, texts, "cpu")
    np.testing.assert_allclose(sorted(found), sorted(expected), atol=1e-5)


@pytest.mark.parametrize("model_type", ["bert", "xlnet"])
def test_a_model_without_a_trained_language_head_is_not_scored(tmp_path, model_type):
    pretrained = Pretrained("tiny", make_model(tmp_path, model_type))
    assert masked_log_probabilities(pretrained, ["olive"], "cpu") is None


def test_the_control_has_other_weights_each_time_the_same(tmp_path):
    pretrained, model = classifier(make_model(tmp_path))
    with torch.no_grad():
        model.encoder.embeddings.position_embeddings.weight.normal_()
    model.encoder.save_pretrained(tmp_path)
    tokens, state = pretrained.tokenize(TEXTS), torch.get_rng_state()
    first, second = (pretrained.random_features("cpu").extract(tokens) for _ in range(2))
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(first, second)
    assert not np.allclose(first, model.extract(tokens), atol=0.1)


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
