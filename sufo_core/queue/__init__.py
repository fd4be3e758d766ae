"""The queue: signals against each report, their ranking, and the reasons given."""
