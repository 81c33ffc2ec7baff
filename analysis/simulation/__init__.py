"""Simulated blood cells with known truth."""
