"""What a study still needs, and running it."""
