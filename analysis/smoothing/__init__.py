"""Smoothing a gene over neighbours, and checking the result."""
