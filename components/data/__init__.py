"""The Data view: what was found, quality control, and opening other data."""
