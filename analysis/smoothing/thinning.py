"""Keeping each count with some probability: shallower sequencing, or a split into two halves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats
from cellhood.analysis.counts import cell_totals, summed_counts
from cellhood.analysis.errors import InputError
from cellhood.analysis.progress import Progress, quiet

# How a gene is kept from choosing the neighbours that judge it: left out of the PCs, or judged on half of its counts.
Holdout = Literal["gene", "half"]


@dataclass(frozen=True)
class HalfSpace:
    scores: Floats  # the PCs of one half of the counts
    held_totals: Floats  # each cell's total in the other half


def thin_counts(counts: Floats, share: float, seed: int | list[int]) -> Floats:
    if not 0 < share <= 1:
        raise InputError(f"The share is {share}; use a number above 0 and at most 1.")
    return np.random.default_rng(seed).binomial(counts.astype(np.int64), share).astype(counts.dtype)


def thin_gene(counts: Floats, totals: Floats, share: float, *, seed: int = 0) -> tuple[Floats, Floats]:
    """The counts of one gene, or of a row each, and the totals, as if the whole matrix had been thinned."""
    if share == 1:
        return counts, totals
    genes = np.atleast_2d(counts)
    kept = thin_counts(np.vstack([genes, np.maximum(totals - genes.sum(axis=0), 0)]), share, seed)
    return kept[:-1].reshape(counts.shape), kept.sum(axis=0)


def held_counts(counts_of: Callable[[int], Floats], genes: tuple[int, ...], *, seed: int = 0) -> Floats:
    """The held-out half of some genes' counts. Each gene has its own random stream, so it can be drawn again alone."""
    return reduce(np.add, (thin_counts(counts_of(gene), 0.5, [seed, gene]) for gene in genes))


def half_space(counts: sparse.sparray, *, seed: int = 0, progress: Progress = quiet) -> HalfSpace:
    from cellhood.analysis.preprocessing.pca import principal_components

    by_gene = counts.tocsc()
    embedded = by_gene.copy()
    for gene in range(by_gene.shape[1]):
        progress("Splitting the counts", gene / by_gene.shape[1])
        entries = slice(by_gene.indptr[gene], by_gene.indptr[gene + 1])
        held = held_counts(lambda gene: summed_counts(by_gene, [gene]), (gene,), seed=seed)
        embedded.data[entries] -= held[by_gene.indices[entries]]
    embedded.eliminate_zeros()
    by_cell = embedded.tocsr()
    held_totals = cell_totals(counts.tocsr()) - cell_totals(by_cell)
    return HalfSpace(principal_components(by_cell, progress=progress).scores, held_totals)
