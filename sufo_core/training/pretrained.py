"""Loads a Hugging Face model and its tokenizer, and refuses what cannot work."""

import sys
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING, AutoModel

from sufo_core.drafting.estimate import CHARACTERS_PER_TOKEN
from sufo_core.errors import SufoError, some
from sufo_core.reading.passages import Budget
from sufo_core.training.batches import SECOND, Tokens, cls_column
from sufo_core.training.classifier import Features
from sufo_core.training.loading import Checkpoint, unused_encoder_weights
from sufo_core.training.matmul import with_fast_matmul
from sufo_core.training.optimizer import layer_stack

Text = tuple[str, ...]  # one text, or a pair

ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout", "attn_pdrop")
# BigBird's sparse attention lets padding change a feature, and gives way at the first short batch.
CONFIG_CHANGES = {"use_cache": False, "attention_type": "original_full"}
# GPT-2's dropout is nearly as large as what tells two reports apart. Later decoders have none.
CONFIG_CHANGES |= {"resid_pdrop": 0.0, "embd_pdrop": 0.0}
# A decoder's state sums up a text where its next word has to. At the end token it looks ahead to
# another document, and keeps little of this one.
CLOSING = '" This text is about'
TRIAL_TEXTS = [("one two three four five six",), ("seven",)]


class Encoder:
    """A model's configuration and tokenizer."""

    def __init__(self, name: str, config: Any, tokenizer: Any) -> None:
        self.name, self.config, self.tokenizer = name, config, tokenizer
        self.trusts_code = False
        self._prices: dict[str, int] = {}
        self.is_decoder = cls_column(tokenizer) is None
        if config.is_encoder_decoder:
            raise self.refusal("is an encoder and a decoder in one")
        if self.is_decoder:
            is_causal = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING and (
                type(config) not in MODEL_FOR_MASKED_LM_MAPPING
            )
            if not is_causal or tokenizer.eos_token_id is None:
                raise self.refusal("has no classification token, and is no causal decoder")

    def refusal(self, reason: str) -> SufoError:
        return SufoError(
            f"Model {self.name}: {self.config.model_type} {reason}. Choose one such as BERT, "
            "RoBERTa, MiniLM or GPT-2."
        )

    @property
    def longest_input(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", -1)
        # RoBERTa and its kin spend two positions on padding; XLNet has no limit and says -1.
        usable = positions - positions % 8 if positions > 0 else 2**20
        return int(min(usable, self.tokenizer.model_max_length))

    def budget(self, max_tokens: int, *, pair: bool = False) -> Budget:
        special = self.tokenizer.num_special_tokens_to_add(pair=pair)
        special += len(self._closing) + pair if self.is_decoder else 0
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
                self._tokenize([(text,) for text in side], max_tokens, closed=False)
                for side in zip(*texts, strict=True)
            )
            return [
                first | {SECOND + key: ids for key, ids in second.items()}
                for first, second in zip(firsts, seconds, strict=True)
            ]
        return self._tokenize(texts, max_tokens, closed=True)

    def _tokenize(
        self, texts: Sequence[Text], max_tokens: int | None, *, closed: bool
    ) -> list[Tokens]:
        """A decoder's input ends with the `CLOSING` words, or else with its end token."""
        # The leading space makes a word cost the same wherever it stands.
        spaced = [tuple(f" {part}" for part in text) for text in texts]
        if not self.is_decoder:
            return self.tokenize_as_typed(spaced, max_tokens)
        end = self.tokenizer.eos_token_id
        closing = self._closing if closed else [end]
        room = min(max_tokens or self.longest_input, self.longest_input) - len(closing)
        sides = [
            self.tokenize_as_typed([(text,) for text in side], room)
            for side in zip(*spaced, strict=True)
        ]
        found = []
        for parts in zip(*sides, strict=True):
            ids = np.concatenate([np.append(part["input_ids"], end) for part in parts])
            ids = np.append(ids[:-1][:room], closing).astype(np.int32)
            found.append({"input_ids": ids, "attention_mask": np.ones_like(ids)})
        return found

    @cached_property
    def _closing(self) -> list[int]:
        return list(self.tokenizer(CLOSING, add_special_tokens=False)["input_ids"])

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
        cased: bool | None = None,
        drop_unused_weights: bool = False,
        lora: int | None = None,
    ) -> None:
        """`tokenizer` stands in where the source has none. The last three are a study file's."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.source, self.revision, self.lora = str(source), revision, lora
        self._checkpoint = Checkpoint(name, self.source, revision, trust_code)
        self._drops_unused = drop_unused_weights
        self._has_separate_layers: bool | None = None  # Known once it has been tried out.
        config = self._checkpoint.config()
        config.update({key: own for key, own in CONFIG_CHANGES.items() if hasattr(config, key)})
        if tokenizer is None or Path(source, "tokenizer_config.json").is_file():
            tokenizer, is_mended = self._checkpoint.tokenizer(config, cased)
            if is_mended:
                print(
                    f"Model {name}: its vocabulary has capitals, so the text is not lower-cased. "
                    "Set `cased` in its section to decide.",
                    file=sys.stderr,
                )
        super().__init__(name, config, tokenizer)
        self.trusts_code = trust_code

    def load_weights(self, *, attention_dropout: bool = False) -> Any:
        keys = () if attention_dropout else ATTENTION_DROPOUT_KEYS
        changes = {key: 0.0 for key in keys if hasattr(self.config, key)}
        encoder, missing = self.load_as(AutoModel, **changes)
        self.require_whole([key for key in missing if "pooler" not in key])
        return encoder

    def load_as(self, kind: Any, **changes: Any) -> tuple[Any, list[str]]:
        """The model, and the weights that Transformers had to fill in at random."""
        config = deepcopy(self.config)
        config.update(changes)
        model, found = self._checkpoint.load(
            kind, config=config, dtype="float32", output_loading_info=True
        )
        unused = unused_encoder_weights(model.base_model, found["unexpected_keys"])
        if unused and not self._drops_unused:
            raise self._checkpoint.problem(
                f"has weights that a {config.model_type} model does not use, so it would not "
                f"work as it was trained: {some(unused, 3)}. To go on without them, set "
                "drop_unused_weights = true in its section."
            )
        return with_fast_matmul(model), sorted(found["missing_keys"])

    def require_pooler(self) -> None:
        encoder, missing = self.load_as(AutoModel)
        if missing or not hasattr(getattr(encoder, "pooler", None), "dense"):
            raise self._checkpoint.problem('has no trained pooler, which head = "pooler" needs.')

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
