"""A fine-tuned model with its reader: it answers on new text, and is saved as a plain folder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from scipy.special import softmax
from torch import nn

from sufo_core.corpus.rows import PAIR_BREAK
from sufo_core.errors import SufoError
from sufo_core.reading.focus import Span
from sufo_core.reading.reader import Reader
from sufo_core.tasks import KINDS, TaskKind
from sufo_core.training.classifier import Classifier
from sufo_core.training.device import pick_device
from sufo_core.training.pretrained import Encoder, Pretrained, Text

# Beside these stand the configuration and the tokenizer, as Transformers saves them.
ENCODER, HEAD, READER, TASK = "model.safetensors", "head.safetensors", "reader.json", "task.json"


@dataclass(frozen=True)
class Predictions:
    answers: np.ndarray  # (reports,), labels or scores
    logits: np.ndarray  # (reports, labels); for a score, the prediction (reports, 1)
    features: np.ndarray  # (reports, width), of the last layer
    passages: list[list[Span]]  # best first

    @property
    def probabilities(self) -> np.ndarray:
        """(reports, labels)"""
        return np.asarray(softmax(self.logits, axis=1))


@dataclass(frozen=True)
class FittedModel:
    classifier: Classifier
    encoder: Encoder
    reader: Reader
    kind: TaskKind
    labels: list[str]
    apart: bool  # whether a pair's texts are encoded apart

    def predict(self, reports: Sequence[str | Text], *, exact: bool = False) -> Predictions:
        """Of texts, or of pairs. Memory grows with their number, so give many in batches.

        Unless `exact`, a CPU that has bfloat16 uses it, which can tip a close answer.
        """
        parts = [(report,) if isinstance(report, str) else report for report in reports]
        texts = [PAIR_BREAK.join(own) for own in parts]
        seconds = [(len(own) - 1) * len(own[0] + PAIR_BREAK) for own in parts]
        passages = self.reader.passages(
            texts, lambda: [self.encoder.budget(self.reader.max_tokens, pair=any(seconds))], seconds
        )
        features = np.empty((0, self.encoder.config.hidden_size), np.float32)
        if inputs := list(map(self.reader.model_input, texts, passages, seconds)):
            tokens = self.encoder.tokenize(inputs, self.reader.cut_at, apart=self.apart)
            features = self.classifier.extract(tokens, exact=exact)[-1]
        logits = self.classifier.outputs(features)
        return Predictions(self.kind.answers(logits, self.labels), logits, features, passages)

    def save(self, folder: Path) -> None:
        """Into a folder that exists. The encoder is kept in half precision, which is ample."""
        self.encoder.config.save_pretrained(folder)
        self.encoder.tokenizer.save_pretrained(folder)
        _save_weights(self.classifier.encoder, folder / ENCODER, half=True)
        _save_weights(self.classifier.head, folder / HEAD, half=False)
        (folder / READER).write_text(self.reader.to_json(), "utf-8")
        task = {"kind": self.kind.name, "labels": self.labels, "apart": self.apart}
        task["pooler"] = self.classifier.has_pooler
        (folder / TASK).write_text(json.dumps(task, indent=1), "utf-8")

    @classmethod
    def load(cls, folder: Path, device: str = "auto", *, trust_code: bool = False) -> Self:
        try:
            task = json.loads((folder / TASK).read_bytes())
            reader = Reader.from_json((folder / READER).read_text("utf-8"))
            head = load_file(folder / HEAD)
            kind = {kind.name: kind for kind in KINDS}[task["kind"]]
        except (OSError, ValueError, KeyError, SafetensorError):
            raise SufoError(f"{folder} holds no whole model that SUFO has saved.") from None
        pretrained = Pretrained(folder.name, folder, trust_code=trust_code)
        classifier = Classifier(
            pretrained.load_weights(),
            pretrained.tokenizer,
            len(head["bias"]),
            pooler=task.get("pooler", False),
        )
        classifier.head.load_state_dict(head)
        classifier.to(pick_device(device)).eval()
        return cls(classifier, pretrained, reader, kind, task["labels"], task["apart"])


def _save_weights(module: nn.Module, path: Path, *, half: bool) -> None:
    weights = {
        name: (own.half() if half and own.is_floating_point() else own).cpu().contiguous()
        for name, own in module.state_dict().items()
    }
    try:
        save_file(weights, path, {"format": "pt"})
    except SafetensorError as error:  # which is how it reports a full disk
        raise OSError(f"Cannot write a model's weights: {error}") from None
