"""Training settings by name: those of the papers that the methods follow."""

from typing import Any

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "pathology": {
        "epochs": 25,
        "seeds": [0, 1, 2],
        "max_tokens": 512,
        "learning_rate": 7.6e-6,
        "batch_size": 8,
        "weight_decay": 0.01,
        "epsilon": 1e-8,
        "warmup": 0.2,
        "validate_every": 50,
        "attention_dropout": True,
    },
    "inference": {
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
        "attention_dropout": True,
    },
    "similarity": {
        "epochs": 23,
        "max_tokens": 128,
        "learning_rate": 2e-5,
        "batch_size": 32,
        "attention_dropout": True,
    },
}
