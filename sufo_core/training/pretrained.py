"""Loads a Hugging Face encoder and its tokenizer, and refuses what cannot work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils.hub import cached_file, extract_commit_hash

from sufo_core.corpus.passages import Budget
from sufo_core.errors import SufoError, some

Tokens = dict[str, list[int]]

ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout")


class Pretrained:
    """A model's configuration and tokenizer. Its weights load on demand."""

    def __init__(self, name: str, source: str | Path, revision: str | None = None) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.name, self.source = name, str(source)
        self._options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        with self._loading():
            self.config = AutoConfig.from_pretrained(self.source, **self._options)
            self.tokenizer = AutoTokenizer.from_pretrained(self.source, **self._options)
            config_file = cached_file(self.source, "config.json", revision=revision)
        self.revision: str | None = extract_commit_hash(config_file, None)
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise SufoError(f"Model {name}: {self.source} has no tokenizer files.")
        if (
            self.config.is_encoder_decoder
            or getattr(self.config, "is_decoder", False)
            or self.tokenizer.cls_token_id not in self.tokenizer("a")["input_ids"]
        ):
            raise SufoError(
                f"Model {name}: {self.config.model_type} is not an encoder with a classification "
                "token. Choose one such as BERT, RoBERTa or MiniLM."
            )

    @property
    def longest_input(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", -1)
        # RoBERTa and its kin spend two positions on padding; XLNet has no limit and says -1.
        usable = positions - positions % 8 if positions > 0 else 2**20
        return int(min(usable, self.tokenizer.model_max_length))

    def budget(self, max_tokens: int) -> Budget:
        def count(words: list[str]) -> list[int]:
            return [len(ids) for ids in self._tokenize(words, add_special_tokens=False).input_ids]

        special = self.tokenizer.num_special_tokens_to_add()
        return Budget(min(max_tokens, self.longest_input) - special, count)

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        encoded = self._tokenize(texts, truncation=True, max_length=self.longest_input)
        return [{key: rows[row] for key, rows in encoded.items()} for row in range(len(texts))]

    def load_weights(self, *, attention_dropout: bool) -> Any:
        keys = () if attention_dropout else ATTENTION_DROPOUT_KEYS
        changes: dict[str, Any] = {key: 0.0 for key in keys if hasattr(self.config, key)}
        with self._loading():
            encoder, found = AutoModel.from_pretrained(
                self.source, dtype="float32", output_loading_info=True, **self._options | changes
            )
        # Transformers would fill these in at random. The pooler is never used.
        if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise SufoError(f"Model {self.name}: its checkpoint lacks {some(missing, 3)}.")
        return encoder

    def _tokenize(self, texts: Sequence[str], **options: Any) -> Any:
        # The leading space makes a word cost the same wherever it stands, and a report that
        # spells "[CLS]" stays text.
        spaced = [f" {text}" for text in texts]
        return self.tokenizer(
            spaced, split_special_tokens=True, return_attention_mask=True, **options
        )

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise SufoError(
                f"Model {self.name}: cannot load {self.source}. Check the name; with no way to "
                f"the hub, copy the model to a folder and give that as its source. ({cause})"
            ) from None
