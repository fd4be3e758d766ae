"""Saves a fitted model so that Transformers' own sequence classifier gives the same logits."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForSequenceClassification

from sufo_core.training.fitted import FittedModel

TRIAL_TEXTS = ["one two three four five six", "seven"]
TOLERANCE = 0.02
# Stock heads put a dense layer and an activation before their linear layer. Scaled down, tanh is
# a straight line, and so are ReLU and GELU far above zero. Each is a scale and a shift.
STRAIGHT_PARTS = ((2**-10, 0.0), (1.0, 64.0))


@torch.no_grad()
def save_as_stock_classifier(model: FittedModel, folder: Path) -> bool:
    """Over the encoder that `model.save` left there. False, and no change, if none is its equal."""
    own = model.classifier.cpu()
    config = deepcopy(model.encoder.config)
    names = model.labels if own.head.out_features > 1 else [model.kind.noun]
    config.id2label, config.label2id = dict(enumerate(names)), {n: i for i, n in enumerate(names)}
    try:
        stock = AutoModelForSequenceClassification.from_config(config, dtype=torch.float32).eval()
    except ValueError:  # The architecture has no classifier.
        return False
    stock.base_model.load_state_dict(own.encoder.state_dict(), strict=False)
    inner = {id(part) for name, part in stock.base_model.named_modules() if "pooler" not in name}
    linears = [part for part in stock.modules() if isinstance(part, nn.Linear)]
    if model.apart or not (head := [part for part in linears if id(part) not in inner]):
        return False
    trial = [(text,) for text in TRIAL_TEXTS]
    expected = own.outputs(own.extract(model.encoder.tokenize_as_typed(trial))[-1])
    for scale, shift in STRAIGHT_PARTS if len(head) > 1 else ((1.0, 0.0),):
        for dense in head[:-1]:
            _set(dense, scale * torch.eye(*dense.weight.shape), torch.tensor(shift))
        weight = own.head.weight / scale
        _set(head[-1], weight, own.head.bias - shift * weight.sum(dim=1))
        if np.allclose(_logits(stock, model.encoder.tokenizer), expected, atol=TOLERANCE):
            stock.save_pretrained(folder)
            return True
    return False


def _set(layer: nn.Linear, weight: torch.Tensor, bias: torch.Tensor) -> None:
    if layer.weight.shape == weight.shape:
        layer.weight.copy_(weight)
    if layer.bias is not None:
        layer.bias.copy_(bias)


def _logits(stock: Any, tokenizer: Any) -> np.ndarray:
    return np.concatenate(
        [stock(**tokenizer(one, return_tensors="pt")).logits for one in TRIAL_TEXTS]
    )
