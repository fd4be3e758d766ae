"""Verdicts, the queue and the export."""
