"""The study file: its settings, recipes and models."""
