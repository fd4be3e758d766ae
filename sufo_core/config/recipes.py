"""Training settings by name: those of the papers that the methods follow."""

from typing import Any

# Fine-tuning as the papers did it, without SUFO's own additions.
PLAIN = {
    "read": "focus",
    "pairs": "together",
    "head": "random",
    "balance": 1.0,
    "label_smoothing": 0.0,
    "checkpoint": "best",
    "attention_dropout": True,
}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "pathology": {
        **PLAIN,
        "epochs": 25,
        "seeds": [0, 1, 2],
        "max_tokens": 512,
        "learning_rate": 7.6e-6,
        "batch_size": 8,
        "weight_decay": 0.01,
        "epsilon": 1e-8,
        "warmup": 0.2,
        "validate_every": 50,
    },
    "inference": {
        **PLAIN,
        "epochs": 10,
        "seeds": [0, 1, 2],
        "max_tokens": 256,
        "learning_rate": 1e-4,
        "layer_decay": 0.8,
        "batch_size": 32,
        "weight_decay": 0.0,
        "epsilon": 1e-6,
        "warmup": 0.1,
        "select_by": "accuracy",
    },
    "similarity": {
        **PLAIN,
        "epochs": 23,
        "max_tokens": 128,
        "learning_rate": 2e-5,
        "batch_size": 32,
    },
}
