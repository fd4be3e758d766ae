"""The analyses, one a module. `registry` lists them, and `base` says what one is."""
