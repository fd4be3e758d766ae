"""The dashboard: a subpackage for each page, and `shared` for what they have in common."""
