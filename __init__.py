"""Explore single-cell RNA-seq data by neighbourhood."""
