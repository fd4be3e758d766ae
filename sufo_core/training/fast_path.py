"""A faster forward pass for BERT-shaped encoders, through the model's own modules.

The last layer works out only the classification token, which is all that is read from it. The
CPU leaves padding out altogether; a GPU gains more from shapes that stay the same.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention

from sufo_core.training.matmul import linear

MODEL_TYPES = {"bert", "distilbert", "roberta", "xlm-roberta"}
# From this many tokens, plain products in bfloat16 beat the CPU's fused attention.
LONG_REPORT = 192

Layout = Tensor | list[int]  # the mask (reports, length) of padded rows, or each report's length


def supports(encoder: Any) -> bool:
    positions = getattr(encoder.config, "position_embedding_type", None) or "absolute"
    return encoder.config.model_type in MODEL_TYPES and positions == "absolute"


def layer_features(
    encoder: Any, batch: dict[str, Tensor], *, packed: bool, compiled: bool = False
) -> list[Tensor]:
    """The first token's hidden state after each layer, for a right-padded batch."""
    mask = batch["attention_mask"].bool()
    hidden, (*lower, last) = _embedded(encoder, batch)
    layout: Layout = mask
    if packed:
        lengths = mask.sum(dim=1)
        hidden, layout, starts = hidden[mask], lengths.tolist(), lengths.cumsum(dim=0) - lengths

    def first_tokens(rows: Tensor) -> Tensor:
        return rows[starts] if packed else rows[:, 0].clone()

    forward = _compiled() if compiled else _encoder_layer
    features = []
    for layer in lower:
        hidden = forward(layer, hidden, layout)
        features.append(first_tokens(hidden))
    return [*features, _encoder_layer(last, hidden, layout, first_tokens(hidden))]


def token_sums(encoder: Any, batch: dict[str, Tensor]) -> list[Tensor]:
    """Each report's states summed over its tokens (reports, width), after each layer."""
    mask = batch["attention_mask"].bool()
    hidden, layers = _embedded(encoder, batch)
    hidden, lengths, rows, sums = hidden[mask], mask.sum(dim=1).tolist(), mask.nonzero()[:, 0], []
    for layer in layers:
        hidden = _encoder_layer(layer, hidden, lengths)
        sums.append(torch.zeros(len(mask), hidden.shape[1]).index_add(0, rows, hidden.float()))
    return sums


def _embedded(encoder: Any, batch: dict[str, Tensor]) -> tuple[Tensor, list[Any]]:
    """The states (reports, tokens, width) below the first layer, and the layers."""
    ids = batch["input_ids"]
    if encoder.config.model_type == "distilbert":
        return encoder.embeddings(ids), list(encoder.transformer.layer)
    hidden = encoder.embeddings(input_ids=ids, token_type_ids=batch.get("token_type_ids"))
    return hidden, list(encoder.encoder.layer)


@cache
def _compiled() -> Callable[..., Tensor]:
    """One compilation serves every layer, length and run."""
    return torch.compile(_encoder_layer, dynamic=True)


def _encoder_layer(
    layer: Any, hidden: Tensor, layout: Layout, query_rows: Tensor | None = None
) -> Tensor:
    """With `query_rows`, one row a report, only its rows are worked out."""
    is_distilled = hasattr(layer, "ffn")  # DistilBERT has the same parts, under other names.
    own = layer.attention if is_distilled else layer.attention.self
    parts = (own.q_lin, own.k_lin, own.v_lin) if is_distilled else (own.query, own.key, own.value)

    def by_head(rows: Tensor, *parts: Any) -> Any:
        weight = torch.cat([part.weight for part in parts])
        found = linear(rows, weight, torch.cat([part.bias for part in parts]))
        return found.unflatten(-1, (len(parts), -1, own.attention_head_size)).unbind(-3)

    if query_rows is None:
        query, key, value = by_head(hidden, *parts)
    else:
        (query,), (key, value) = by_head(query_rows, parts[0]), by_head(hidden, *parts[1:])
    dropped = own.dropout.p if layer.training else 0.0
    if isinstance(layout, list):
        queries = query.split(layout if query_rows is None else 1)
        reports = zip(queries, key.split(layout), value.split(layout), strict=True)
        context = torch.cat([_attend_in_report(*report, dropped) for report in reports])
    else:
        query = query if query_rows is None else query[:, None]
        query, key, value = (part.transpose(1, 2) for part in (query, key, value))
        context = scaled_dot_product_attention(query, key, value, layout[:, None, None], dropped)
        context = context.transpose(1, 2)
    residual = hidden if query_rows is None else query_rows
    context = context.reshape(residual.shape)
    if is_distilled:
        attended = layer.sa_layer_norm(own.out_lin(context) + residual)
        output: Tensor = layer.output_layer_norm(layer.ffn.ff_chunk(attended) + attended)
    else:
        attended = layer.attention.output(context, residual)
        output = layer.output(layer.intermediate(attended), attended)
    return output


def _attend_in_report(query: Tensor, key: Tensor, value: Tensor, dropped: float) -> Tensor:
    """Each is (tokens, heads, width of a head)."""
    query, key, value = (part.transpose(0, 1) for part in (query, key, value))
    if query.dtype == torch.bfloat16 and query.shape[1] >= LONG_REPORT:
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        return (dropout(scores.softmax(dim=-1), dropped) @ value).transpose(0, 1)
    query, key, value = (part[None].float() for part in (query, key, value))
    with torch.autocast("cpu", enabled=False):
        return scaled_dot_product_attention(query, key, value, None, dropped)[0].transpose(0, 1)
