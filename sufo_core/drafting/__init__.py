"""Before training: drafting a study from a table, checking it, and estimating its cost."""
