"""Content hashes, which identify texts, inputs and runs."""

import hashlib
import json
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii
from pathlib import Path

_as_json = json.JSONEncoder(sort_keys=True).encode


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for any JSON-like values."""
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:16]


def text_hash(*texts: str) -> str:
    """Of a text or a pair. Ignores white space, which spreadsheets and editors rewrite."""
    # What `digest` gives, without making an encoder for each of a table's reports.
    quoted = ", ".join([encode_basestring_ascii(" ".join(text.split())) for text in texts])
    return hashlib.sha256(f"[{quoted}]".encode()).hexdigest()[:16]


def texts_hash(texts: Iterable[str]) -> str:
    """Of many texts, exactly as they are. Several times as fast as `digest`."""
    running = hashlib.sha256()
    for text in texts:
        running.update(text.encode() + b"\xff")  # which UTF-8 never holds
    return running.hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
