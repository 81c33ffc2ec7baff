"""Exact neighbours at any k, a block of cells at a time, in memory that is linear in the cells."""

from collections.abc import Callable

import numpy as np

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.compiled import kernel
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.threads import for_each_block

_TILE = 256
_DIMENSIONS_AT_ONCE = 6
_PAIRS_IN_BLOCK = 1 << 19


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

    A pair is one integer: the bits of its squared distance, the lowest of them replaced by the other cell's number.
    numpy sorts integers several times faster than it sorts indices, and ties come out in cell order. Distances
    that agree to about ten digits therefore count as tied.
    """
    n_cells, n_dimensions = points.shape
    n_tiles = -(-n_cells // _TILE)
    padded = np.zeros((n_tiles * _TILE, -(-n_dimensions // _DIMENSIONS_AT_ONCE) * _DIMENSIONS_AT_ONCE))
    padded[:n_cells, :n_dimensions] = points
    tiles = np.ascontiguousarray(padded.reshape(n_tiles, _TILE, -1).transpose(0, 2, 1))
    cell_bits = (1 << n_cells.bit_length()) - 1

    def search(block: slice) -> None:
        asking = cells[block]
        pairs = np.empty((len(asking), len(padded)), np.int64)
        rows = (
            padded[asking]
            if queries is None
            else np.pad(queries[asking], [(0, 0), (0, padded.shape[1] - n_dimensions)])
        )
        _pack_pairs(rows, tiles, cell_bits, pairs)
        pairs[:, n_cells:] = np.iinfo(np.int64).max
        if queries is None:
            pairs[np.arange(len(asking)), asking] = np.iinfo(np.int64).max
        pairs.partition(n_others - 1, axis=1)
        nearest = np.sort(pairs[:, :n_others], axis=1)
        distances = np.sqrt((nearest & ~cell_bits).view(np.float64))
        visit(block, Neighbours((nearest & cell_bits).astype(np.int32), distances))

    for_each_block(search, len(cells), max(8, _PAIRS_IN_BLOCK // n_cells), stage=stage, progress=progress)


def exact_neighbours(points: Floats, n_others: int, *, progress: Progress = quiet) -> Neighbours:
    table = Neighbours(np.empty((len(points), n_others), np.int32), np.empty((len(points), n_others)))

    def keep(block: slice, found: Neighbours) -> None:
        table.indices[block], table.distances[block] = found.indices, found.distances

    visit_neighbours(points, np.arange(len(points)), n_others, keep, stage="Finding neighbours", progress=progress)
    return table


@kernel
def _pack_pairs(asking: Floats, tiles: Floats, cell_bits: int, pairs: Integers) -> None:
    """Differences are squared directly: a matrix product would give identical cells unequal distances."""
    squared = np.empty(_TILE)
    bits = squared.view(np.int64)
    for number in range(len(tiles)):
        tile = tiles[number]
        for row in range(len(asking)):
            point = asking[row]
            for other in range(_TILE):
                squared[other] = 0.0
            for start in range(0, len(point), _DIMENSIONS_AT_ONCE):
                # The inner loop has a fixed length, so it is unrolled and the outer one runs on vectors.
                part, own = tile[start : start + _DIMENSIONS_AT_ONCE], point[start : start + _DIMENSIONS_AT_ONCE]
                for other in range(_TILE):
                    total = squared[other]
                    for dimension in range(_DIMENSIONS_AT_ONCE):
                        gap = part[dimension, other] - own[dimension]
                        total += gap * gap
                    squared[other] = total
            packed = pairs[row, number * _TILE : (number + 1) * _TILE]
            for other in range(_TILE):
                packed[other] = (bits[other] & ~cell_bits) | (number * _TILE + other)
