"""Content hashes, which identify texts, inputs and runs."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for any JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def text_hash(text: str) -> str:
    """Ignores white space, which spreadsheets and editors rewrite."""
    return digest(" ".join(text.split()))
