"""Labelling new reports with a study's model, and abstaining where it is unsure."""
