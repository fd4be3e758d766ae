"""Loads a checkpoint as its authors meant it, and names the cause where it cannot be loaded."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoConfig, AutoTokenizer, BertConfig
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from sufo_core.config.hub import cached_model, hub_problem, name_advice
from sufo_core.errors import SufoError

CASED_SHARE = 0.02  # of a vocabulary's entries: with more capitals, it was trained on cased text
FIRST_CONFIG = "bert_config.json"
GIT_LFS_POINTER = b"version https://git-lfs"
# What checkpoints of usual architectures hold, and no forward pass here needs.
HARMLESS_WEIGHTS = re.compile(
    r"pooler|_ids$|\._weight$|inv_freq|attn\.(masked_)?bias$|position_embeddings\.weight$"
)


@dataclass(frozen=True)
class Checkpoint:
    name: str  # in the study
    source: str  # a folder, or a name on the hub
    revision: str | None
    trust_code: bool

    @property
    def folder(self) -> Path | None:
        """Where all its files are, unless some must still be downloaded."""
        is_folder = Path(self.source).is_dir()
        return Path(self.source) if is_folder else cached_model(self.source, self.revision)

    def config(self) -> Any:
        """The first BERT checkpoints, BioBERT's among them, do not name their architecture."""
        fields, _ = self._call(transformers.PretrainedConfig.get_config_dict)
        if not fields and self.folder and (self.folder / FIRST_CONFIG).is_file():
            return self._call(lambda folder, **_: BertConfig.from_json_file(folder / FIRST_CONFIG))
        if fields and "model_type" not in fields:
            if not {"type_vocab_size", "num_hidden_layers"} <= fields.keys():
                raise self.problem('has no "model_type" in its config.json. Add that line.')
            return BertConfig.from_dict(fields)
        if self.folder and not fields:
            raise self.problem("has no config.json, so it is not a model's folder.")
        return self.load(AutoConfig)

    def tokenizer(self, config: Any, cased: bool | None) -> tuple[Any, bool]:
        """The tokenizer, and whether its case was mended. `cased` is the study file's word."""
        options = {} if cased is None else {"do_lower_case": not cased}
        tokenizer = self.load(AutoTokenizer, config=config, **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise self.problem("has no tokenizer files.")
        ignores_case = tokenizer.tokenize("The Gland") == tokenizer.tokenize("the gland")
        if (
            cased is None
            and ignores_case
            and _is_cased(tokenizer.get_vocab())
            and "do_lower_case" not in self._call(get_tokenizer_config)
        ):
            return self.load(AutoTokenizer, config=config, do_lower_case=False), True
        return tokenizer, False

    def load(self, kind: Any, **options: Any) -> Any:
        return self._call(kind.from_pretrained, trust_remote_code=self.trust_code, **options)

    def problem(self, predicate: str) -> SufoError:
        return SufoError(f"Model {self.name}: {self.source} {predicate}")

    def _call(self, load: Any, **options: Any) -> Any:
        """Given a hub name, Transformers asks the hub even about what it has in its cache."""
        # Else it may post the model's name to a service that converts old weight files.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
        try:
            return load(self.folder or self.source, revision=self.revision, **options)
        except Exception as error:  # Each file format and each HTTP library has its own errors.
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> SufoError:
        message, folder = str(error).strip(), self.folder
        if "trust_remote_code" in message:
            return self.problem(
                "comes with code of its own, which could read your reports. If you trust it, run "
                "with --trust-model-code."
            )
        if folder and (pointers := [path.name for path in folder.iterdir() if _is_pointer(path)]):
            return self.problem(
                f"holds a Git LFS pointer in place of {min(pointers)}. Run `git lfs pull` there, "
                "or download the file itself."
            )
        if needed := re.search("sentencepiece|protobuf|sacremoses|fugashi", message, re.I):
            return self.problem(f"needs the package {needed[0].lower()}. Install it beside SUFO.")
        if not folder and (problem := hub_problem(error, self.source)):
            return SufoError(f"Model {self.name}: {problem}")
        advice = "" if folder else f" {name_advice(self.source)}"
        cause = message.partition("\n")[0] or type(error).__name__
        return SufoError(f"Model {self.name}: cannot load {self.source}.{advice} ({cause})")


def unused_encoder_weights(encoder: Any, unexpected: Iterable[str]) -> list[str]:
    """Of a checkpoint's weights that found no place: those that are no part of a task's head."""
    inside = (encoder.base_model_prefix, *dict(encoder.named_children()))
    return sorted(
        name
        for name in unexpected
        if (name.partition(".")[0] in inside or re.search("rel(ative)?_(pos|att)", name))
        and not HARMLESS_WEIGHTS.search(name)
    )


def _is_cased(vocabulary: Iterable[str]) -> bool:
    words = [word for word in vocabulary if word.isascii() and word.removeprefix("##").isalpha()]
    return sum(word != word.lower() for word in words) > CASED_SHARE * len(words)


def _is_pointer(path: Path) -> bool:
    is_small = path.is_file() and path.stat().st_size < 1024
    return is_small and path.read_bytes().startswith(GIT_LFS_POINTER)
