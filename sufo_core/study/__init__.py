"""The results folder: its format, reading and writing."""
