"""Style sheet, scripts and the bundled data."""
