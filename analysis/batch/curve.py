"""Every neighbourhood's make-up at many sizes: searched once, then looked up."""

from dataclasses import dataclass

import numpy as np

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.errors import InputError

MIN_K = 10
# About ten per cent apart, and round.
_STEPS_IN_DECADE = (10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 33, 36, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90)


@dataclass(frozen=True)
class MixingCurve:
    sizes: Integers  # the values of k, rising; each counts the cell itself
    codes: Integers  # every cell's batch
    tested: Integers  # the cells whose neighbourhoods were counted: all, or a seeded sample
    counts: Integers  # sizes x tested x batches
    statistics: Floats  # chi-square; sizes x labellings (the real one, then the shuffled ones) x tested
    needed_size: Integers  # for each cell, the smallest k at which it is in another tested cell's neighbourhood


def size_grid(n_cells: int, n_batches: int) -> tuple[int, ...]:
    """The values of k from 10 to three quarters of the mean batch size."""
    largest = 3 * n_cells // (4 * n_batches)
    if largest < MIN_K:
        raise InputError(
            f"kBET needs about 14 cells a batch, and {n_cells:,} cells in {n_batches} batches are too few; "
            "use more cells or fewer batches."
        )
    ladder = (step * 10**power for power in range(len(str(largest))) for step in _STEPS_IN_DECADE)
    return (*(size for size in ladder if size < largest), largest)


def chi_square(counts: Integers, shares: Floats) -> Floats:
    """Pearson's statistic along the last axis of `counts`, against the batch `shares`."""
    expected = np.einsum("...b->...", counts, dtype=np.float64)[..., None] * shares
    gap = counts - expected
    return np.einsum("...b,...b->...", gap, gap / expected)
