"""The steps of the search: sweeps of moves, merges and splits, in pieces short enough to cancel between."""

from collections.abc import Callable, Iterator

import numpy as np

from cellhood.analysis.hierarchy.kernels import try_merges, try_moves, try_splits
from cellhood.analysis.hierarchy.layout import CELL_LEVEL
from cellhood.analysis.hierarchy.length import Model
from cellhood.analysis.hierarchy.nesting import Parents, with_new_root, without_repeats
from cellhood.analysis.hierarchy.state import build_state, nodes_at, read_parents

# One kernel call visits about this many cells, or does work of the same order on groups.
_VISITS_PER_CALL = 20_000
# The most choices of side spent on splitting one group, since that cannot be interrupted.
_CHOICES_PER_SPLIT = 100_000


class Search:
    """A hierarchy under improvement. `change` totals the costs so far, and `pulse` is called between pieces."""

    def __init__(self, model: Model, parents: Parents, rng: np.random.Generator) -> None:
        self.pulse: Callable[[], None] = lambda: None
        self.change = 0.0
        # A second root costs nothing, and lets the first one split into a new level.
        self.state = build_state(model, with_new_root(parents), rng)
        self.group_levels = range(len(parents))
        self._split_sweeps = np.empty(len(self.state.nodes), np.int64)
        self._members = np.empty(len(self.state.nodes), np.int64)

    def parents(self) -> Parents:
        return without_repeats(read_parents(self.state))

    def move(self, level: int, beta: float, offers: int) -> None:
        """Offer each cell, or each group of a level, other parents."""
        nodes = nodes_at(self.state, level)
        # Siblings read the same counts, so visiting them together is kinder to the processor's cache.
        nodes = nodes[np.argsort(self.state.nodes["parent"][nodes], kind="stable")]
        for piece in self._pieces(nodes, np.full(len(nodes), offers * (1 if level == CELL_LEVEL else 10))):
            self.change += try_moves(self.state, piece, offers, float(beta))

    def merge(self, level: int) -> None:
        """Merge groups of a level where that shortens the description."""
        groups = nodes_at(self.state, level)
        for piece in self._pieces(groups, 100 + self.state.nodes["children"][groups]):
            self.change += try_merges(self.state, piece)

    def split(self, level: int) -> None:
        """Split groups of a level where that shortens the description."""
        groups = nodes_at(self.state, level)
        sizes = self.state.nodes["children"][groups]
        # The halves of a large group take longer to find their border.
        sweeps = np.minimum(np.clip(sizes // 25, 3, 20), _CHOICES_PER_SPLIT // sizes + 1)
        self._split_sweeps[groups] = sweeps
        for piece in self._pieces(groups, sizes * sweeps * (1 if level == 0 else 10)):
            self.change += try_splits(self.state, piece, self._split_sweeps, self._members)

    def _pieces(self, nodes: np.ndarray, visits: np.ndarray) -> Iterator[np.ndarray]:
        calls = np.cumsum(visits) // _VISITS_PER_CALL
        for piece in np.split(nodes, np.flatnonzero(np.diff(calls)) + 1) if calls[-1] else [nodes]:
            self.pulse()
            yield piece
