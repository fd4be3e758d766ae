"""Decoders, long-context encoders, adapters, old checkpoints, and the paper's own set-up."""

import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

import sufo_core
from sufo_core import SufoError
from sufo_core.config.training import Training
from sufo_core.reading.passages import Budget
from sufo_core.reading.reader import Reader
from sufo_core.study.reader import Study
from sufo_core.training.classifier import Features
from sufo_core.training.device import is_out_of_memory
from sufo_core.training.fitted import FittedModel
from sufo_core.training.heads import standardised_centroid_head
from sufo_core.training.pooling import pool_pairs
from sufo_core.training.pretrained import CLOSING, Pretrained
from tests.support import WORDS, edit, make_model, make_rows, write_study

TEXTS = [("shade : olive .",), ("the sample was cut and stained with care " * 3,), ("",)]
CHANGES = {
    "longformer": {"attention_window": 4},
    "big_bird": {"block_size": 2, "num_random_blocks": 1},
    "llama": {"num_key_value_heads": 2},
}


def make(folder, model_type):
    make_model(folder, model_type, **CHANGES.get(model_type, {}))
    if model_type in ("gpt2", "llama"):
        known = ["<end>", "<unk>", *CLOSING.split(), *WORDS[:-2]]  # as many as the model has
        words = {word: index for index, word in enumerate(known)}
        plain = Tokenizer(models.WordLevel(words, "<unk>"))
        plain.pre_tokenizer = pre_tokenizers.Whitespace()
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=plain, eos_token="<end>", unk_token="<unk>"
        ).save_pretrained(folder)
    return folder


def features(pretrained):
    return Features(pretrained.load_weights(), pretrained.tokenizer)


@pytest.mark.parametrize("model_type", ["gpt2", "llama", "longformer", "big_bird"])
def test_padding_changes_no_feature(tmp_path, model_type):
    pretrained = Pretrained("tiny", make(tmp_path, model_type))
    model, tokens = features(pretrained), pretrained.tokenize(TEXTS)
    alone = np.concatenate([model.extract([report]) for report in tokens], axis=1)
    np.testing.assert_allclose(model.extract(tokens), alone, atol=1e-5)


def test_a_decoder_is_read_at_the_words_that_close_each_text(tmp_path):
    pretrained = Pretrained("tiny", make(tmp_path, "gpt2"))
    texts = [("shade : olive",), ("large small olive azure",)]
    tokens, model = pretrained.tokenize(texts, max_tokens=8), features(pretrained)
    closing = '" This text is about'
    spelled = [pretrained.tokenizer.decode(report["input_ids"]) for report in tokens]
    assert spelled == [f"shade : olive {closing}", f"large small olive {closing}"]
    last = model.encoder(torch.tensor(tokens[0]["input_ids"])[None])[0][0, -1].detach()
    np.testing.assert_allclose(model.extract(tokens)[-1, 0], last, atol=1e-5)
    # A decoder's first sentence cannot see the second, so it is pooled alike in both ways.
    pairs = [("olive", "the sample"), ("with care", "azure")]
    apart, together = (pool_pairs(model, pretrained.tokenize(pairs, apart=own)) for own in (1, 0))
    np.testing.assert_allclose(apart[:, 1], together[:, 1], atol=1e-5)
    assert not np.allclose(apart[:, 2], together[:, 2], atol=1e-3)


def test_a_decoders_first_head_is_not_led_by_a_loud_feature():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    found = np.c_[np.eye(3)[labels] + rng.normal(0, 0.1, (300, 3)), rng.normal(100, 50, 300)]
    head = standardised_centroid_head(found, labels, 3)
    assert (head(found).argmax(axis=1) == labels).all()


def test_longformers_classification_token_sees_the_whole_report(tmp_path):
    pretrained = Pretrained("tiny", make(tmp_path, "longformer"))
    texts = [("the sample " * 40 + word,) for word in ("olive", "azure")]
    first, second = features(pretrained).extract(pretrained.tokenize(texts))[0]
    assert np.abs(first - second).max() > 1e-5


@pytest.mark.parametrize(
    ("model_type", "section", "training"),
    [
        ("gpt2", "", ""),
        ("llama", "lora = 4", ""),
        ("bert", "lora = 4", 'checkpoint = "best"'),
        ("longformer", "", ""),
        ("big_bird", "", 'head = "pooler"'),
        ("bert", "", 'head = "pooler"'),
    ],
)
def test_it_learns_is_analysed_and_is_saved_whole(tmp_path, model_type, section, training):
    rows = [row | {"text": " ".join(row["text"].split()[-3:])} for row in make_rows(60)]
    study_file = write_study(tmp_path, rows, model=make(tmp_path / "model", model_type))
    edit(study_file, '[tasks.colour]\nlabel = "colour"', '[tasks.size]\nlabel = "size"')
    edit(study_file, '[tasks.size]\nlabel = "size"\nfocus = ["size"]', "")
    edit(study_file, "[training]\nepochs = 4", f"{section}\n[training]\n{training}\nepochs = 8")
    if model_type == "big_bird":
        with pytest.raises(SufoError, match="no trained pooler"):
            sufo_core.run(study_file, tmp_path / "study", progress=False)
        edit(study_file, training, "")
    study = Study(sufo_core.run(study_file, tmp_path / "study", device="cpu", progress=False))
    assert sufo_core.show(study.folder, "scores")["accuracy"].min() == 1
    assert sufo_core.show(study.folder, "component_probing")["macro_f1"].iloc[-1] == 1
    (run,) = study.runs()
    saved = FittedModel.load(study.folder / "models" / run.id.key, "cpu")
    found = saved.predict([row["text"] for row in rows], exact=True).logits
    np.testing.assert_allclose(found, run.best_logits(), atol=0.02)
    before, after = (
        own.get_input_embeddings().weight
        for own in (Pretrained("", tmp_path / "model").load_weights(), saved.classifier.encoder)
    )
    assert torch.allclose(before, after, atol=1e-3) == bool(section)


@pytest.fixture
def first_bert(tmp_path):
    """As BioBERT came: a cased vocabulary, no tokenizer settings, and no model_type."""
    make_model(tmp_path)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "The", "the", "Gland", "gland"]
    (tmp_path / "vocab.txt").write_text("\n".join(entries))
    config = json.loads((tmp_path / "config.json").read_text())
    del config["model_type"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path


@pytest.mark.parametrize("config_name", ["config.json", "bert_config.json"])
def test_an_old_cased_checkpoint_loads_and_keeps_its_capitals(first_bert, capsys, config_name):
    (first_bert / "config.json").rename(first_bert / config_name)
    pretrained = Pretrained("old", first_bert)
    pretrained.try_out()
    assert pretrained.tokenizer.tokenize("The gland") == ["The", "gland"]
    assert "has capitals" in capsys.readouterr().err
    assert Pretrained("old", first_bert, cased=False).tokenizer.tokenize("The") == ["the"]
    (first_bert / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert Pretrained("old", first_bert).tokenizer.tokenize("The") == ["the"]
    assert not capsys.readouterr().err


def test_a_heads_weights_are_passed_over_but_the_encoders_are_not(tmp_path):
    path = make_model(tmp_path, kind="AutoModelForPreTraining") / "model.safetensors"
    Pretrained("mine", tmp_path).try_out()
    save_file(load_file(path) | {"bert.rel_pos_bias.weight": torch.ones(2)}, path)
    with pytest.raises(SufoError, match=r"mine.*does not use.*rel_pos_bias\.weight"):
        Pretrained("mine", tmp_path).try_out()
    Pretrained("mine", tmp_path, drop_unused_weights=True).try_out()


def test_a_folder_that_cannot_be_loaded_says_why(tmp_path):
    (make_model(tmp_path) / "model.safetensors").write_text("version https://git-lfs.github.com/")
    with pytest.raises(SufoError, match=r"Git LFS pointer in place of model\.safetensors"):
        Pretrained("mine", tmp_path).try_out()
    (tmp_path / "config.json").write_text('{"d_model": 8}')
    with pytest.raises(SufoError, match='no "model_type"'):
        Pretrained("mine", tmp_path)
    (tmp_path / "config.json").unlink()
    with pytest.raises(SufoError, match=r"no config\.json"):
        Pretrained("mine", tmp_path)


def test_the_papers_reading_starts_at_its_marker_in_lower_case():
    reader = Reader(3, start="synoptic comment", lowercase=True)
    texts = ["Gross: fat. SYNOPTIC\nCOMMENT: Gleason 4", "No Such Marker here"]
    passages = reader.passages(texts, lambda: [Budget(3, lambda words: [1] * len(words))])
    read = list(map(Reader.from_json(reader.to_json()).model_input, texts, passages))
    assert read == [("synoptic comment: gleason",), ("no such marker",)]
    with pytest.raises(ValueError, match='needs read = "start"'):
        Training(read_from="comment")


def test_running_out_of_memory_is_known_on_apples_gpus_too():
    assert is_out_of_memory(RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"))
    assert not is_out_of_memory(RuntimeError("shapes cannot be multiplied"))
