"""Moved to sufo_core.study.cache."""

from sufo_core.study.cache import FEATURES, RANDOM_FEATURES, RESUME, WEIGHTS, Cache

__all__ = ["FEATURES", "RANDOM_FEATURES", "RESUME", "WEIGHTS", "Cache"]
