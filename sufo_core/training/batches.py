"""Turns tokenised reports into padded batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Tokens = dict[str, np.ndarray]
SECOND = "second_"  # before the keys of a pair's second text, where the two are encoded apart

TOKENS_PER_PASS = {"cpu": 2048, "mps": 8192, "cuda": 32768}
CUDA_LENGTH_STEP = 64


def cls_column(tokenizer: Any) -> int | None:
    """Where a tokenizer puts its classification token: first, last or, as a decoder's, nowhere."""
    ids = tokenizer("a")["input_ids"]
    return next((at for at in (0, -1) if ids and ids[at] == tokenizer.cls_token_id), None)


class Batcher:
    """Pads away from the classification token, so that it stands first or last in every row.

    A decoder's rows are padded at the end, which none of their tokens can see.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.cls_column = cls_column(tokenizer)
        self.pad_id: int = tokenizer.pad_token_id or 0
        self._frame = list(set(tokenizer.all_special_ids) - {tokenizer.unk_token_id})

    def pad(
        self, reports: Sequence[Tokens], device: torch.device, length: int = 0
    ) -> dict[str, Tensor]:
        """To the longest report, or to `length` if that is more."""
        length = max(length, longest(reports))
        batch = {}
        for key in reports[0]:
            rows = np.full((len(reports), length), self.pad_id * key.endswith("input_ids"))
            for row, report in zip(rows, reports, strict=True):
                start = length - len(report[key]) if self.cls_column else 0
                row[start : start + len(report[key])] = report[key]
            batch[key] = send(rows, device)
        return batch

    def is_text(self, batch: dict[str, Tensor]) -> Tensor:
        """Which tokens are neither padding nor special."""
        ids = batch["input_ids"]
        return ~torch.isin(ids, ids.new_tensor(self._frame)) & batch["attention_mask"].bool()

    def features(self, states: Sequence[Tensor], batch: dict[str, Tensor]) -> list[Tensor]:
        """Of each (reports, tokens, width), the classification token or a decoder's last token."""
        if self.cls_column is not None:
            return [state[:, self.cls_column] for state in states]
        last = batch["attention_mask"].sum(dim=1) - 1
        return [state[torch.arange(len(last), device=last.device), last] for state in states]


def stacked(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Where pairs are encoded apart, the same batch with the second texts below the first."""
    keys = (key for key in batch if SECOND + key in batch)
    return {key: torch.cat([batch[key], batch[SECOND + key]]) for key in keys} or batch


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for a GPU to finish its work."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def longest(reports: Sequence[Tokens]) -> int:
    return max(len(own) for report in reports for own in report.values())


def padded_length(length: int, device: torch.device, limit: int) -> int:
    """A GPU plans and records its work anew for each length, so it is given few."""
    return min(length + -length % CUDA_LENGTH_STEP, limit) if device.type == "cuda" else length


def passes(
    reports: Sequence[Tokens], device: torch.device, share: float = 1
) -> Iterator[list[int]]:
    """Rows in batches of like length, which need little padding, of a share of the usual size."""
    lengths = [longest([report]) for report in reports]
    order = sorted(range(len(reports)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        length = padded_length(lengths[order[start]], device, lengths[order[0]])
        size = max(1, int(share * TOKENS_PER_PASS[device.type]) // length)
        yield order[start : start + size]
        start += size
