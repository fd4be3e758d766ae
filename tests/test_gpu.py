"""The CUDA path against the CPU's. These run only where there is a GPU."""

import numpy as np
import pytest
import torch

from sufo_core.config.training import Training
from sufo_core.tasks import CLASSIFICATION
from sufo_core.training import finetune
from sufo_core.training.classifier import unwatched
from sufo_core.training.finetune import Examples, FineTuning
from sufo_core.training.pretrained import Pretrained
from tests.support import ARCHITECTURES, COLOURS, FILLER, make_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def tuning(folder, device, padding=9, **settings):
    pretrained = Pretrained("tiny", folder)
    labels, shades = np.arange(150) % 3, list(COLOURS.values())
    texts = [
        (" ".join([shades[label], *(FILLER * 50)[: padding + row % 7]]),)
        for row, label in enumerate(labels)
    ]
    splits = np.repeat(["train", "validation"], [126, 24])
    examples = Examples(CLASSIFICATION, pretrained.tokenize(texts), labels, splits, 3)
    training = Training(**{"learning_rate": 2e-3, "epochs": 4, "head": "random"} | settings)
    return FineTuning(
        pretrained,
        examples,
        training,
        seed=0,
        device=device,
        advance=unwatched,
        start_features=np.zeros((150, 0)),
    )


def losses(run):
    while run.stages_done < 4:
        run.train_stage()
    return [moment.train_loss for moment in run.history]


@pytest.mark.parametrize("compiled", [False, True])
def test_steps_of_two_lengths_follow_the_cpu(tmp_path, monkeypatch, compiled):
    monkeypatch.setattr(finetune, "WORTH_COMPILING", 0 if compiled else np.inf)
    folder = make_model(tmp_path, hidden_dropout_prob=0.0)
    on_cpu, on_gpu = (tuning(folder, device, padding=56) for device in ("cpu", "cuda"))
    assert on_gpu.model.compiled == compiled
    np.testing.assert_allclose(on_gpu.snapshot().features, on_cpu.snapshot().features, atol=0.01)
    np.testing.assert_allclose(losses(on_gpu), losses(on_cpu), atol=0.03)
    assert sorted(on_gpu._steps.recordings) == [64, 65]


def test_each_step_drops_out_anew(tiny_model):
    run = tuning(tiny_model, "cuda", learning_rate=1e-30)
    for _ in range(4):
        run._take_step(np.arange(8))
    assert len({loss.item() for loss in run._losses}) == 4


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_every_architecture_learns(tmp_path, model_type):
    run = tuning(make_model(tmp_path, model_type), "cuda", attention_dropout=True)
    losses(run)
    assert run.best.validation_accuracy == 1


def test_a_step_never_waits_for_the_gpu(tiny_model):
    run = tuning(tiny_model, "cuda")
    run.train_stage()
    torch.cuda.set_sync_debug_mode("error")
    try:
        run._take_step(np.arange(8))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert run._losses[-1].is_cuda


def test_a_run_goes_on_from_its_state(tmp_path):
    folder = make_model(tmp_path, hidden_dropout_prob=0.0)
    whole, resumed = tuning(folder, "cuda"), tuning(folder, "cuda")
    whole.train_stage()
    resumed.resume(whole.state())
    np.testing.assert_allclose(losses(resumed), losses(whole), atol=0.01)


def test_too_little_memory_leads_to_smaller_pieces(tmp_path):
    folder = make_model(tmp_path, hidden_size=256, num_hidden_layers=8)
    run = tuning(folder, "cuda", padding=480, batch_size=126)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**29
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert np.isfinite(losses(run)).all()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert run._steps.at_once < 126
