"""A faster forward pass for BERT-shaped encoders, through the model's own modules.

The last layer works out only the classification token, which is all that is read from it. Off
the GPU, padding takes no part in the matrix products; on it, finding the padding would stall.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

MODEL_TYPES = {"bert", "roberta", "xlm-roberta"}


def supports(encoder: Any) -> bool:
    positions = getattr(encoder.config, "position_embedding_type", None) or "absolute"
    return encoder.config.model_type in MODEL_TYPES and positions == "absolute"


def layer_features(encoder: Any, batch: dict[str, Tensor], *, packed: bool) -> list[Tensor]:
    """The first token's hidden state after each layer, for a right-padded batch."""
    mask = batch["attention_mask"].bool()
    hidden = encoder.embeddings(
        input_ids=batch["input_ids"], token_type_ids=batch.get("token_type_ids")
    ).flatten(0, 1)
    real, first = None, torch.arange(len(mask), device=mask.device) * mask.shape[1]
    if packed and not mask.all():
        real, lengths = mask.flatten().nonzero().squeeze(1), mask.sum(dim=1)
        hidden, first = hidden.index_select(0, real), lengths.cumsum(dim=0) - lengths
    *lower, last = encoder.encoder.layer
    features = []
    for layer in lower:
        hidden = _through_layer(layer, hidden, mask, real)
        features.append(hidden.index_select(0, first))
    return [*features, _through_layer(last, hidden, mask, real, hidden.index_select(0, first))]


def _through_layer(
    layer: Any, hidden: Tensor, mask: Tensor, real: Tensor | None, asking: Tensor | None = None
) -> Tensor:
    """Rows are tokens: those at `real`, if given. With `asking`, only its rows are worked out."""
    attention, (reports, length) = layer.attention.self, mask.shape

    def by_head(rows: Tensor) -> Tensor:
        heads = attention.num_attention_heads
        return rows.view(reports, -1, heads, rows.shape[-1] // heads).transpose(1, 2)

    def padded(rows: Tensor) -> Tensor:
        if real is None:
            return rows
        return rows.new_zeros(reports * length, rows.shape[-1]).index_copy_(0, real, rows)

    query = padded(attention.query(hidden)) if asking is None else attention.query(asking)
    context = scaled_dot_product_attention(
        by_head(query),
        by_head(padded(attention.key(hidden))),
        by_head(padded(attention.value(hidden))),
        attn_mask=mask[:, None, None, :],
        dropout_p=attention.dropout.p if layer.training else 0.0,
    )
    context = context.transpose(1, 2).reshape(-1, query.shape[-1])
    if asking is None and real is not None:
        context = context.index_select(0, real)
    attended = layer.attention.output(context, hidden if asking is None else asking)
    output: Tensor = layer.output(layer.intermediate(attended), attended)
    return output
