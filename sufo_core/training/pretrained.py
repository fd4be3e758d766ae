"""Loads a Hugging Face encoder and its tokenizer, and refuses what cannot work."""

import os
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer

from sufo_core.config.hub import cached_model, name_advice
from sufo_core.drafting.estimate import CHARACTERS_PER_TOKEN
from sufo_core.errors import SufoError, some
from sufo_core.reading.passages import Budget
from sufo_core.training.batches import SECOND, Tokens
from sufo_core.training.classifier import Features
from sufo_core.training.matmul import with_fast_matmul
from sufo_core.training.optimizer import layer_stack

Text = tuple[str, ...]  # one text, or a pair

ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout")
TRIAL_TEXTS = [("one two three four five six",), ("seven",)]


class Encoder:
    """A model's configuration and tokenizer."""

    def __init__(self, name: str, config: Any, tokenizer: Any) -> None:
        self.name, self.config, self.tokenizer = name, config, tokenizer
        self.trusts_code = False
        self._prices: dict[str, int] = {}
        ids = tokenizer("a")["input_ids"]
        if (
            config.is_encoder_decoder
            or getattr(config, "is_decoder", False)
            or tokenizer.cls_token_id not in ids[:1] + ids[-1:]
        ):
            raise self.refusal("is not an encoder with a classification token")

    def refusal(self, reason: str) -> SufoError:
        return SufoError(
            f"Model {self.name}: {self.config.model_type} {reason}. Choose one such as BERT, "
            "RoBERTa or MiniLM."
        )

    @property
    def longest_input(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", -1)
        # RoBERTa and its kin spend two positions on padding; XLNet has no limit and says -1.
        usable = positions - positions % 8 if positions > 0 else 2**20
        return int(min(usable, self.tokenizer.model_max_length))

    def budget(self, max_tokens: int, *, pair: bool = False) -> Budget:
        special = self.tokenizer.num_special_tokens_to_add(pair=pair)
        return Budget(min(max_tokens, self.longest_input) - special, self.count_tokens)

    def count_tokens(self, words: list[str]) -> list[int]:
        if new := list(set(words).difference(self._prices)):
            spaced = [f" {word}" for word in new]
            encoded = self.tokenizer(spaced, split_special_tokens=True, add_special_tokens=False)
            self._prices.update(zip(new, map(len, encoded["input_ids"]), strict=True))
        return [self._prices[word] for word in words]

    def tokenize(
        self, texts: Sequence[Text], max_tokens: int | None = None, *, apart: bool = False
    ) -> list[Tokens]:
        """With `apart`, a pair's two texts are two inputs."""
        if apart:
            firsts, seconds = (
                self.tokenize([(text,) for text in side], max_tokens)
                for side in zip(*texts, strict=True)
            )
            return [
                first | {SECOND + key: ids for key, ids in second.items()}
                for first, second in zip(firsts, seconds, strict=True)
            ]
        # The leading space makes a word cost the same wherever it stands.
        spaced = [tuple(f" {part}" for part in text) for text in texts]
        return self.tokenize_as_typed(spaced, max_tokens)

    def tokenize_as_typed(
        self, texts: Sequence[Text], max_tokens: int | None = None
    ) -> list[Tokens]:
        """As a usual training script does: untouched, and cut off at the end."""
        longest = min(max_tokens or self.longest_input, self.longest_input)
        return self._encode(texts, truncation=True, max_length=longest)

    def random_features(self, device: str) -> Features:
        """The same architecture, with seeded random weights."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            # A copy, since the configuration may be that of someone's model in training.
            encoder = AutoModel.from_config(
                deepcopy(self.config), dtype=torch.float32, trust_remote_code=self.trusts_code
            )
        return Features(with_fast_matmul(encoder), self.tokenizer).to(device)

    def _encode(self, texts: Sequence[Text], **options: Any) -> list[Tokens]:
        # A report that spells "[CLS]" stays text.
        encoded = self.tokenizer(
            *map(list, zip(*texts, strict=True)),
            split_special_tokens=True,
            return_attention_mask=True,
            **options,
        )
        return [
            {key: np.array(rows[row], dtype=np.int32) for key, rows in encoded.items()}
            for row in range(len(texts))
        ]


class Pretrained(Encoder):
    """A model in a folder or on the hub. Its weights load on demand."""

    def __init__(
        self,
        name: str,
        source: str | Path,
        revision: str | None = None,
        *,
        tokenizer: Any = None,
        trust_code: bool = False,
    ) -> None:
        """`tokenizer` stands in where the source has none."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.name, self.source = name, str(source)
        self.revision, self.trusts_code = revision, trust_code
        self._has_separate_layers: bool | None = None  # Known once it has been tried out.
        config = self._load(AutoConfig)
        if tokenizer is None or Path(source, "tokenizer_config.json").is_file():
            tokenizer = self._load(AutoTokenizer)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise SufoError(f"Model {name}: {self.source} has no tokenizer files.")
        super().__init__(name, config, tokenizer)
        self.trusts_code = trust_code

    def load_weights(self, *, attention_dropout: bool = False) -> Any:
        keys = () if attention_dropout else ATTENTION_DROPOUT_KEYS
        changes = {key: 0.0 for key in keys if hasattr(self.config, key)}
        encoder, missing = self.load_as(AutoModel, **changes)
        # The pooler is never used.
        self.require_whole([key for key in missing if "pooler" not in key])
        return encoder

    def load_as(self, kind: Any, **changes: Any) -> tuple[Any, list[str]]:
        """The model, and the weights that Transformers had to fill in at random."""
        model, found = self._load(kind, dtype="float32", output_loading_info=True, **changes)
        return with_fast_matmul(model), sorted(found["missing_keys"])

    def require_whole(self, missing: list[str]) -> None:
        if missing:
            raise SufoError(f"Model {self.name}: {self.source} lacks {some(missing, 3)}.")

    def try_out(self) -> None:
        """Read two short texts, so that an architecture which cannot work costs no training."""
        if self._has_separate_layers is not None:
            return
        reader, tokens = Features(self.load_weights(), self.tokenizer), self.tokenize(TRIAL_TEXTS)
        try:
            last = reader.extract(tokens)[-1]
        except Exception as error:  # Each odd architecture fails in its own way.
            raise self.refusal(
                f"does not give one feature a layer from text alone ({type(error).__name__})"
            ) from None
        if np.allclose(last[0], last[1], rtol=0, atol=1e-6):
            raise self.refusal("has a classification token that does not see the text")
        self._has_separate_layers = bool(layer_stack(reader.encoder))

    @property
    def has_separate_layers(self) -> bool:
        self.try_out()
        return bool(self._has_separate_layers)

    def cost_of_report(self, texts: Sequence[Text], max_tokens: int | None = None) -> float:
        """In proportion to the time of one forward pass."""
        characters = sum(len(part) for text in texts for part in text) / len(texts)
        tokens = min(characters / CHARACTERS_PER_TOKEN, max_tokens or self.longest_input)
        return float(tokens * self.config.num_hidden_layers * self.config.hidden_size**2)

    def _load(self, kind: Any, **options: Any) -> Any:
        """Given a hub name, Transformers asks the hub even about what it has in its cache."""
        # Else it may post the model's name to a service that converts old weight files.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
        is_folder = Path(self.source).is_dir()
        folder = self.source if is_folder else cached_model(self.source, self.revision)
        try:
            return kind.from_pretrained(
                folder or self.source,
                revision=self.revision,
                trust_remote_code=self.trusts_code,
                **options,
            )
        except (OSError, ValueError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            if "trust_remote_code" in str(error):
                raise SufoError(
                    f"Model {self.name}: {self.source} comes with code of its own, which could "
                    "read your reports. If you trust it, run with --trust-model-code."
                ) from None
            raise SufoError(
                f"Model {self.name}: cannot load {self.source}. {name_advice(self.source)} "
                f"({cause})"
            ) from None
