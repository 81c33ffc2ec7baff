"""Exact neighbours at any k, a block of cells at a time, in memory that is linear in the cells."""

from collections.abc import Callable

import numpy as np

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.neighbours.pairs import AllPairs, ScreenedPairs, row_bits
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.threads import for_each_block, one_blas_thread

# Narrow searches are screened however few the points, so that the first picture compiles one set of kernels.
_ALWAYS_SCREENED = 256
_MOST_SCREENED = 4096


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
    own = cells.astype(np.int64) if queries is None else np.full(len(cells), -1)
    pairs = ScreenedPairs(points, asking, n_others) if is_screened(len(points), n_others) else AllPairs(points)
    bits = row_bits(len(points))

    def search(block: slice) -> None:
        nearest = np.vstack([_lowest(part, n_others) for part in pairs.of(asking[cells[block]], own[block])])
        indices = (nearest & bits).astype(np.int32)
        nearest &= ~bits
        visit(block, Neighbours(indices, np.sqrt(nearest.view(np.float64))))

    with one_blas_thread():
        for_each_block(search, len(cells), pairs.block, stage=stage, progress=progress)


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


def _lowest(pairs: Integers, n: int) -> Integers:
    pairs.partition(n - 1, axis=1)
    pairs[:, :n].sort(axis=1)
    return pairs[:, :n]
