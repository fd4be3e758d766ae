"""Recognises the columns that hold a model's answers to another column's labels."""

import re
from collections.abc import Sequence

import pandas as pd

from sufo_core.config.models import BASELINES, ENSEMBLE
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.limits import MAX_LABELS

ANSWER = r"pred|preds|predicted|predictions?|answers?|guess|output"
# Without such a word, `stage_clinical` beside `stage` is a second finding.
BY_A_MODEL = re.compile(
    rf"{ANSWER}|model|llm|ai|nlp|auto|regexp?|rules?|\w*(gpt|bert|llama|gemma)\w*"
    r"|(claude|gemini|mistral|mixtral|qwen|deepseek|phi)\d*"
)
LEAST_FITTING = 0.3  # of the answers, which must be labels
LEAST_AGREEING = 0.5  # where only the contents tie a column to a label


def find_answers(
    table: pd.DataFrame, free: Sequence[str], labels: Sequence[str]
) -> dict[str, dict[str, str]]:
    """By model and label column, the `free` columns that answer it.

    `labels` are the label columns where the user has named them. Otherwise any free one may be.
    """
    suspects = [name for name in free if any(map(BY_A_MODEL.fullmatch, _words(name)))]
    if not suspects:
        return {}
    others = [name for name in labels or free if name not in suspects]
    others = [name for name in others if 1 < table[name].nunique() <= MAX_LABELS]
    keys = {name: _keys(table[name]) for name in (*suspects, *others)}
    found: dict[str, dict[str, str]] = {}
    for column in suspects:
        answers, merits = keys[column][keys[column] != ""], {}
        for label in others:
            is_named = set(_words(label)) < set(_words(column))
            agreeing = (answers == keys[label][answers.index]).mean()
            fitting = answers.isin(keys[label]).mean()
            if fitting >= LEAST_FITTING and (is_named or agreeing >= LEAST_AGREEING):
                merits[label] = is_named, agreeing
        if merits:
            label = max(merits, key=merits.__getitem__)
            name = _model_name(column, label)
            is_taken = label in found.get(name, {}) or name in (*BASELINES, ENSEMBLE)
            found.setdefault(f"column {column}" if is_taken else name, {})[label] = column
    return found


def _keys(cells: pd.Series) -> pd.Series:
    return cells.map({cell: label_key(cell) for cell in cells.unique()})


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower())


def _model_name(column: str, label: str) -> str:
    own = [word for word in _words(column) if word not in _words(label)]
    return "-".join([word for word in own if not re.fullmatch(ANSWER, word)] or own) or column
