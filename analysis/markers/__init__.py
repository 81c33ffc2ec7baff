"""Marker genes of a set of cells."""
