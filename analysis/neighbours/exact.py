"""Exact neighbours at any k, a block of cells at a time, in memory that is linear in the cells."""

import math
from collections.abc import Callable

import numpy as np

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.neighbours.pairs import AllPairs, PairsInReach, ScreenedPairs, row_bits
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.threads import for_each_block, one_blas_thread

# Narrow searches are screened however few the points, so that the first picture compiles one set of kernels.
_ALWAYS_SCREENED = 256
_MOST_SCREENED = 4096
# Comparing each pair once repays its preparation only on many points, and holds up to 300 pairs for each.
_LEAST_HALVED = 30_000
_MOST_HALVED = 100
_THINNING = 8


def is_screened(n_points: int, n_nearest: int) -> bool:
    """Whether the search is narrow enough for the quick way."""
    return n_nearest <= max(_ALWAYS_SCREENED, min(n_points // 32, _MOST_SCREENED))


def visit_neighbours(
    points: Floats,
    cells: Integers,
    n_others: int,
    visit: Callable[[slice, Neighbours], object],
    *,
    stage: str,
    queries: Floats | None = None,
    progress: Progress = quiet,
) -> None:
    """Call `visit`, from several threads, with each block of `cells` and its nearest others among all `points`.

    With `queries`, `cells` numbers its rows instead, and no point is excluded. Ties come in row order.
    """
    points = np.ascontiguousarray(points, np.float64)
    asking = points if queries is None else np.ascontiguousarray(queries, np.float64)
    if queries is None and len(cells) == len(points) >= _LEAST_HALVED and n_others <= _MOST_HALVED:
        pairs = _halved_search(points, n_others, stage, progress)
        for_each_block(lambda block: visit(block, _unpacked(pairs[cells[block]], len(points))), len(cells), 1024)
        return
    own = cells.astype(np.int64) if queries is None else np.full(len(cells), -1)
    _search(
        points,
        asking,
        cells,
        own,
        n_others,
        lambda block, pairs: visit(block, _unpacked(pairs, len(points))),
        stage,
        progress,
    )


def exact_neighbours(
    points: Floats, n_others: int, *, queries: Floats | None = None, progress: Progress = quiet
) -> Neighbours:
    """The whole table: for each point its nearest others, or for each of `queries` its nearest points."""
    rows = np.arange(len(points if queries is None else queries))
    table = Neighbours(np.empty((len(rows), n_others), np.int32), np.empty((len(rows), n_others)))

    def keep(block: slice, found: Neighbours) -> None:
        table.indices[block], table.distances[block] = found.indices, found.distances

    visit_neighbours(points, rows, n_others, keep, stage="Finding neighbours", queries=queries, progress=progress)
    return table


def _search(
    points: Floats,
    asking: Floats,
    rows: Integers,
    own: Integers,
    n: int,
    visit: Callable[[slice, Integers], object],
    stage: str,
    progress: Progress,
) -> None:
    """Visit the `n` lowest pairs of these `rows` of `asking`, each without the point numbered `own`."""
    pairs = ScreenedPairs(points, asking, n) if is_screened(len(points), n) else AllPairs(points)

    def search(block: slice) -> None:
        visit(block, np.vstack([_lowest(part, n) for part in pairs.of(asking[rows[block]], own[block])]))

    with one_blas_thread():
        for_each_block(search, len(rows), pairs.block, stage=stage, progress=progress)


def _halved_search(points: Floats, n_others: int, stage: str, progress: Progress) -> Integers:
    """Every point's lowest pairs, for about half the arithmetic.

    A sample suggests how far each point must reach. The guess affects only the time: the few points that find too
    few others within it, or too many to hold, are searched the usual way.
    """

    def part(start: float, share: float) -> Progress:
        return lambda _, done: progress(stage, start + share * (done or 0))

    sample = points[np.random.default_rng(0).choice(len(points), len(points) // _THINNING, replace=False)]
    rank = math.ceil(n_others / _THINNING + 2.5 * math.sqrt(n_others / _THINNING)) + 1
    reach = exact_neighbours(sample, rank, queries=points, progress=part(0, 0.2)).distances[:, -1]
    found = PairsInReach(points, reach**2, capacity=round(_THINNING * (rank + 3 * math.sqrt(rank))))
    with one_blas_thread():
        # Later blocks have fewer points left to compare with.
        shrinking = part(0.2, 0.75)
        for_each_block(
            found.add, len(points), found.block, progress=lambda _, done: shrinking(stage, 1 - (1 - (done or 0)) ** 2)
        )
    for_each_block(lambda block: _lowest(found.pairs[block], n_others), len(points), 1024)
    lowest = found.pairs[:, :n_others]
    again = np.flatnonzero((found.counts < n_others) | (found.counts > found.pairs.shape[1]))

    def replace(block: slice, pairs: Integers) -> None:
        lowest[again[block]] = pairs

    _search(points, points, again, again, n_others, replace, stage, part(0.95, 0.05))
    return lowest


def _unpacked(pairs: Integers, n_points: int) -> Neighbours:
    """This overwrites `pairs`."""
    indices = (pairs & row_bits(n_points)).astype(np.int32)
    pairs &= ~row_bits(n_points)
    return Neighbours(indices, np.sqrt(pairs.view(np.float64)))


def _lowest(pairs: Integers, n: int) -> Integers:
    pairs.partition(n - 1, axis=1)
    pairs[:, :n].sort(axis=1)
    return pairs[:, :n]
