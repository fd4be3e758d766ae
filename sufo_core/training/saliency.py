"""How much each token moves a fine-tuned model's answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from sufo_core.training.batches import Tokens, passes
from sufo_core.training.classifier import Classifier
from sufo_core.training.device import pick_device
from sufo_core.training.pretrained import Pretrained
from sufo_core.training.products import mixed_precision


def load_fine_tuned(pretrained: Pretrained, weights: Path, device: str) -> Classifier:
    stored = load_file(weights)
    model = Classifier(pretrained.load_weights(), pretrained.tokenizer, len(stored["head.bias"]))
    model.load_state_dict(stored)
    return model.to(pick_device(device)).eval().requires_grad_(False)


def token_saliency(model: Classifier, reports: Sequence[Tokens]) -> list[np.ndarray]:
    """For each token of text: the length of the answer's gradient at its embedding.

    The answer is the score, or the lead of the likeliest label over the next.
    """
    seen: list[Tensor] = []

    def watch(_: object, inputs: tuple[Tensor, ...], embedded: Tensor) -> Tensor:
        seen[:] = inputs[0], embedded.detach().requires_grad_()
        return seen[1].clone()  # Some models go on to change it in place.

    found = [np.empty(0)] * len(reports)
    with model.encoder.get_input_embeddings().register_forward_hook(watch):
        for rows in passes(reports, model.device, share=0.25):
            batch = model.batcher.pad([reports[row] for row in rows], model.device)
            with mixed_precision(model.encoder):
                top = model(batch).topk(min(2, model.head.out_features)).values
            (gradient,) = torch.autograd.grad(top[:, 0].sum() - top[:, 1:].sum(), seen[1])
            lengths = gradient.norm(dim=-1)
            if not torch.equal(seen[0], batch["input_ids"]):
                lengths = lengths.T  # XLNet puts tokens before reports.
            is_text = model.batcher.is_text(batch).cpu()
            for row, own, text in zip(rows, lengths.cpu(), is_text, strict=True):
                found[row] = own[text].numpy()
    return found
