"""A faster forward pass for BERT-shaped encoders, through the model's own modules.

Padding takes no part in the matrix products, and the last layer works out only the
classification token, which is all that is read from it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

MODEL_TYPES = {"bert", "roberta", "xlm-roberta"}


def supports(encoder: Any) -> bool:
    positions = getattr(encoder.config, "position_embedding_type", None) or "absolute"
    return encoder.config.model_type in MODEL_TYPES and positions == "absolute"


def layer_features(encoder: Any, batch: dict[str, Tensor]) -> list[Tensor]:
    """The first token's hidden state after each layer, for a right-padded batch."""
    mask = batch["attention_mask"].bool()
    reports, length = mask.shape
    heads = encoder.config.num_attention_heads
    real = mask.flatten().nonzero().squeeze(1)
    lengths = mask.sum(dim=1)
    first = lengths.cumsum(dim=0) - lengths

    def by_head(rows: Tensor) -> Tensor:
        return rows.view(reports, -1, heads, rows.shape[-1] // heads).transpose(1, 2)

    def padded(rows: Tensor) -> Tensor:
        return rows.new_zeros(reports * length, rows.shape[-1]).index_copy_(0, real, rows)

    embedded = encoder.embeddings(
        input_ids=batch["input_ids"], token_type_ids=batch.get("token_type_ids")
    )
    hidden = embedded.flatten(0, 1).index_select(0, real)
    features = []
    for layer in encoder.encoder.layer:
        is_last = layer is encoder.encoder.layer[-1]
        attention = layer.attention.self
        asking = hidden[first] if is_last else hidden
        query = attention.query(asking)
        context = scaled_dot_product_attention(
            by_head(query if is_last else padded(query)),
            by_head(padded(attention.key(hidden))),
            by_head(padded(attention.value(hidden))),
            attn_mask=mask[:, None, None, :],
            dropout_p=attention.dropout.p if encoder.training else 0.0,
        )
        context = context.transpose(1, 2).reshape(-1, query.shape[-1])
        context = context if is_last else torch.index_select(context, 0, real)
        attended = layer.attention.output(context, asking)
        hidden = layer.output(layer.intermediate(attended), attended)
        features.append(hidden if is_last else hidden[first])
    return features
