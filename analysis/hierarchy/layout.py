"""The arrays that hold a hierarchy while it changes.

Cells and groups are all nodes of one forest, numbered cells first and then level by level. Edge counts between the
groups of a level form a sparse matrix: a hash table finds one entry, and a linked list walks a row.

numba's disk cache does not notice edits here: change `kernels.py` too, or clear the cache.
"""

from typing import NamedTuple

import numpy as np

NONE = -1
CELL_LEVEL = -1
# q(m, n) is tabulated up to this m, and approximated above it.
EXACT_Q_LIMIT = 10_000

NODE = np.dtype(
    [
        ("level", np.int64),
        ("parent", np.int64),
        ("children", np.int64),  # how many; 0 for a cell or an unused group
        ("links", np.int64),  # edges to the picked-up node
        ("degree", np.int64),  # kept for cells and level 0
        ("histogram", np.int64),  # in `State.histograms`, a cell's column or a level 0 group's row
        ("first_pair", np.int64),
        ("first_child", np.int64),
        ("previous", np.int64),  # siblings
        ("next", np.int64),
    ]
)
PAIR = np.dtype([(name, np.int32) for name in ("row", "column", "edges", "next_in_bucket", "previous", "next")])
LEVEL = np.dtype(
    [
        ("groups", np.int64),  # how many are in use
        ("spares", np.int64),  # a node outside the hierarchy whose children are the level's unused groups
        ("linked_start", np.int64),  # the level's part of `State.linked`
        ("linked_stop", np.int64),
    ]
)
TALLY = np.dtype(
    [
        ("pairs_used", np.int64),  # entries beyond this have never been written
        ("free_pair", np.int64),  # head of the list of deleted entries
        ("linked", np.int64),  # how much of `State.linked` is filled
        ("linked_level", np.int64),  # the highest level whose links are counted
        ("inner_edges", np.int64),  # edges with both ends in the picked-up node
        ("random", np.uint64),
    ]
)


class State(NamedTuple):
    """A graph, a rooted hierarchy on it, and every count that its description length depends on."""

    offsets: np.ndarray  # the cell graph, in CSR form
    neighbours: np.ndarray
    degree_corrected: bool
    log_factorials: np.ndarray  # reaches at least the number of cells
    q_table: np.ndarray
    nodes: np.ndarray  # of NODE
    levels: np.ndarray  # of LEVEL
    pairs: np.ndarray  # of PAIR
    buckets: np.ndarray  # the first pair with each hash; the length is a power of two
    histograms: np.ndarray  # cells of each distinct degree in each level 0 group
    linked: np.ndarray  # the groups that the picked-up node has edges to
    tally: np.ndarray  # one TALLY
