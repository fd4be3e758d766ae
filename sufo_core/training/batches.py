"""Turns tokenised reports into padded batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

Tokens = dict[str, list[int]]

TOKENS_PER_PASS = {"cpu": 1024, "mps": 8192, "cuda": 16384}


class Batcher:
    """Pads away from the classification token, so that it stands first or last in every row."""

    def __init__(self, tokenizer: Any) -> None:
        is_first = tokenizer("a")["input_ids"][0] == tokenizer.cls_token_id
        self.cls_column = 0 if is_first else -1
        self._pad_id: int = tokenizer.pad_token_id or 0

    def pad(self, reports: Sequence[Tokens], device: torch.device) -> dict[str, Tensor]:
        longest = max(len(report["input_ids"]) for report in reports)

        def padded(key: str, row: list[int]) -> list[int]:
            fill = [self._pad_id if key == "input_ids" else 0] * (longest - len(row))
            return fill + row if self.cls_column else row + fill

        return {
            key: torch.tensor([padded(key, report[key]) for report in reports], device=device)
            for key in reports[0]
        }

    def features(self, hidden_states: Sequence[Tensor]) -> list[Tensor]:
        """One tensor (reports, width) for each layer after the embeddings."""
        return [state[:, self.cls_column] for state in hidden_states[1:]]


def passes(reports: Sequence[Tokens], device: torch.device) -> Iterator[list[int]]:
    """Rows in batches of like length, which need little padding."""
    lengths = [len(report["input_ids"]) for report in reports]
    order = sorted(range(len(reports)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        size = max(1, TOKENS_PER_PASS[device.type] // lengths[order[start]])
        yield order[start : start + size]
        start += size
