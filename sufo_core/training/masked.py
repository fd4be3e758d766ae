"""How probable a pretrained model finds each token of a text, with that token masked."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoModelForMaskedLM

from sufo_core.training.batches import Batcher, passes
from sufo_core.training.pretrained import Pretrained

# Tokens this far apart are masked together, which is near the rate of pre-training.
STRIDE = 8
# Each token gets a logit for the whole vocabulary, which a GPU's usual pass has no room for.
PASS_SHARE = {"cpu": 1 / 2, "mps": 1 / 4, "cuda": 1 / 8}


@torch.inference_mode()
def masked_log_probabilities(
    pretrained: Pretrained, texts: Sequence[str], device: str
) -> np.ndarray | None:
    """One number a token, in no order; None for a model without a trained head to ask."""
    tokenizer = pretrained.tokenizer
    if (
        type(pretrained.config) not in MODEL_FOR_MASKED_LM_MAPPING
        or tokenizer.mask_token_id is None
    ):
        return None
    model, missing = pretrained.load_as(AutoModelForMaskedLM)
    if missing:
        return None
    model.to(device).eval()
    tokens = pretrained.tokenize([(text,) for text in texts])
    copies = [text for text in tokens for _ in range(STRIDE)]
    batcher, found = Batcher(tokenizer), []
    for rows in passes(copies, model.device, PASS_SHARE[model.device.type]):
        batch = batcher.pad([copies[row] for row in rows], model.device)
        ids = batch["input_ids"].cpu()
        in_turn = torch.arange(ids.shape[1]) % STRIDE == torch.tensor(rows)[:, None] % STRIDE
        masked = in_turn & batcher.is_text(batch).cpu()
        batch["input_ids"] = ids.masked_fill(masked, tokenizer.mask_token_id).to(device)
        log_probabilities = model(**batch).logits[masked.to(device)].log_softmax(dim=-1).cpu()
        found.append(log_probabilities.gather(1, ids[masked][:, None]))
    return torch.cat(found).flatten().numpy()
