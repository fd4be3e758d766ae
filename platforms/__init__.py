"""Checks on other programs and systems, outside the usual suite: `pytest platforms`."""
