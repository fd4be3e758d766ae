"""An encoder with one linear layer on its classification token."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sufo_core.training import unpadded
from sufo_core.training.pretrained import Tokens

TOKENS_PER_PASS = {"cpu": 1024, "mps": 8192, "cuda": 16384}


class Classifier(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any, n_labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.config.hidden_size, n_labels)
        self.cls_id: int = tokenizer.cls_token_id
        self.pad_id: int = tokenizer.pad_token_id or 0
        self.use_fast_path = unpadded.supports(encoder)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def layer_features(self, reports: Sequence[Tokens]) -> list[Tensor]:
        """One tensor (reports, width) for each encoder layer."""
        batch = self._pad(reports)
        if self.use_fast_path:
            return unpadded.layer_features(self.encoder, batch)
        rows = list(range(len(reports)))
        columns = [report["input_ids"].index(self.cls_id) for report in reports]
        states = self.encoder(**batch, output_hidden_states=True).hidden_states
        return [state[rows, columns] for state in states[1:]]

    def forward(self, reports: Sequence[Tokens]) -> Tensor:
        logits: Tensor = self.head(self.layer_features(reports)[-1])
        return logits

    @torch.inference_mode()
    def extract(self, reports: Sequence[Tokens], advance: Callable[[int], object]) -> np.ndarray:
        """Features (layers, reports, width), without dropout."""
        self.eval()
        config = self.encoder.config
        shape = (config.num_hidden_layers, len(reports), config.hidden_size)
        features = np.empty(shape, dtype=np.float32)
        for rows in self._passes(reports):
            layers = self.layer_features([reports[row] for row in rows])
            features[:, rows] = torch.stack(layers).cpu().numpy()
            advance(len(rows))
        return features

    @torch.inference_mode()
    def logits(self, features: np.ndarray) -> np.ndarray:
        logits: Tensor = self.head(torch.tensor(features[-1], device=self.device))
        return logits.cpu().numpy()

    def _passes(self, reports: Sequence[Tokens]) -> Iterator[list[int]]:
        """Rows in batches of like length, which need little padding."""
        lengths = [len(report["input_ids"]) for report in reports]
        order = sorted(range(len(reports)), key=lambda row: -lengths[row])
        start = 0
        while start < len(order):
            size = max(1, TOKENS_PER_PASS[self.device.type] // lengths[order[start]])
            yield order[start : start + size]
            start += size

    def _pad(self, reports: Sequence[Tokens]) -> dict[str, Tensor]:
        longest = max(len(report["input_ids"]) for report in reports)
        batch = {}
        for key in reports[0]:
            fill = [self.pad_id if key == "input_ids" else 0]
            rows = [report[key] + fill * (longest - len(report[key])) for report in reports]
            batch[key] = torch.tensor(rows, device=self.device)
        return batch
