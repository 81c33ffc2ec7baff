"""Smoothed differences between two conditions."""
