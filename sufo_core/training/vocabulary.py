"""Trains only the word embeddings that a run reads, which are often a tenth of them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sufo_core.training.batches import Tokens


class UsedEmbedding(nn.Embedding):
    """Rows that no report holds get no gradient, so leaving them out changes no result."""

    slots: Tensor

    def __init__(self, whole: nn.Embedding, used: Tensor) -> None:
        slots = torch.zeros(whole.num_embeddings, dtype=torch.long)
        slots[used] = torch.arange(len(used))
        is_padded = whole.padding_idx is not None and whole.padding_idx in used
        padding = int(slots[whole.padding_idx]) if is_padded else None
        super().__init__(
            len(used), whole.embedding_dim, padding, _weight=whole.weight.detach()[used]
        )
        self.register_buffer("slots", slots, persistent=False)
        self._whole, self._used = whole.weight.detach(), used
        self._padding = whole.padding_idx

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(self.slots[ids])

    def whole(self) -> nn.Embedding:
        """The pretrained table, with the trained rows in their places."""
        weight = self._whole.index_copy(0, self._used, self.weight.detach().cpu())
        return nn.Embedding(len(weight), self.embedding_dim, self._padding, _weight=weight)


def narrow_vocabulary(encoder: Any, reports: Sequence[Tokens], pad_id: int) -> None:
    embedding = encoder.get_input_embeddings()
    if type(embedding) is nn.Embedding:
        ids = (own for report in reports for key, own in report.items() if "input_ids" in key)
        used = np.unique(np.concatenate([[pad_id], *ids]))
        encoder.set_input_embeddings(UsedEmbedding(embedding, torch.from_numpy(used)))


def widen_vocabulary(encoder: Any) -> None:
    """Give the encoder its whole vocabulary back, which new text needs."""
    if isinstance(narrow := encoder.get_input_embeddings(), UsedEmbedding):
        encoder.set_input_embeddings(narrow.whole().to(narrow.weight.device))
