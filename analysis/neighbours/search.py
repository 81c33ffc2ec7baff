"""Choosing between the exact and the approximate search."""

from threading import Lock

import numpy as np
from cachetools import LRUCache

from cellhood.analysis.arrays import Floats, fingerprint
from cellhood.analysis.errors import InputError, require_whole
from cellhood.analysis.neighbours import table
from cellhood.analysis.neighbours.exact import exact_neighbours
from cellhood.analysis.neighbours.table import Neighbours, as_points
from cellhood.analysis.progress import Progress, quiet

_recent: LRUCache[str, Neighbours] = LRUCache(2)
_recent_lock = Lock()


def find_neighbours(points: Floats, n_others: int, *, seed: int = 0, progress: Progress = quiet) -> Neighbours:
    """Each cell's `n_others` nearest other cells: exact up to `EXACT_LIMIT` cells, from pynndescent above."""
    if n_others >= len(points):
        raise InputError(
            f"This needs {n_others} neighbours a cell and there are only {len(points):,} cells; use a smaller k."
        )
    if len(points) <= table.EXACT_LIMIT:
        return exact_neighbours(points, n_others, progress=progress)
    progress("Finding approximate neighbours (compiled once, on first use)", None)
    return approximate_neighbours(points, n_others, seed=seed)


def nearest_among(queries: Floats, points: Floats, n: int, *, progress: Progress = quiet) -> Neighbours:
    """For each row of `queries`, the `n` nearest rows of `points`: exact, none excluded, ties in row order."""
    queries, points = as_points(queries), as_points(points)
    require_whole("The number of neighbours", n, 1, len(points))
    if queries.shape[1] != points.shape[1]:
        raise InputError(
            f"The queries have {queries.shape[1]} dimensions and the points {points.shape[1]}; use one space for both."
        )
    return exact_neighbours(points, n, queries=queries, progress=progress)


def remembered_neighbours(points: Floats, n_others: int, *, seed: int = 0) -> Neighbours:
    """`find_neighbours`, without searching again when a script asks for one gene after another."""
    # An approximate search depends on its width, so there only the same width gives the same answer.
    key = fingerprint(points, len(points) > table.EXACT_LIMIT and (n_others, seed))
    with _recent_lock:
        if key not in _recent or _recent[key].indices.shape[1] < n_others:
            _recent[key] = find_neighbours(points, n_others, seed=seed)
        return _recent[key].first(n_others)


def approximate_neighbours(points: Floats, n_others: int, *, seed: int = 0) -> Neighbours:
    from pynndescent import NNDescent

    # The descent walks along the neighbours found so far, and misses many when there are few.
    width = min(max(n_others + 1, 30), len(points))
    # Its result changes with the number of threads, so it gets one on every machine.
    descent = NNDescent(points.astype(np.float32), n_neighbors=width, random_state=seed, n_jobs=1)
    indices, distances = descent.neighbor_graph
    if (is_short := (indices < 0).any(axis=1)).any():  # pynndescent pads a row that it could not fill with -1
        exact = exact_neighbours(points, width, queries=points[is_short])
        indices[is_short], distances[is_short] = exact.indices, exact.distances
    # Among identical cells, a cell need not come first in its own list, or be in it at all.
    others = np.argsort(indices == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :n_others]
    return Neighbours(
        np.take_along_axis(indices, others, axis=1).astype(np.int32),
        np.take_along_axis(distances, others, axis=1).astype(np.float64),
    )
