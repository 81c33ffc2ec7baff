"""The steps of the search: sweeps of moves, merges and splits, in pieces short enough to cancel between."""

from collections.abc import Callable, Iterator

import numpy as np

from cellhood.analysis.hierarchy.kernels import try_merges, try_moves, try_splits
from cellhood.analysis.hierarchy.layout import CELL_LEVEL
from cellhood.analysis.hierarchy.length import Model
from cellhood.analysis.hierarchy.nesting import Parents, with_new_root, without_repeats
from cellhood.analysis.hierarchy.state import build_state, nodes_at, read_parents

# As an inverse temperature, this accepts no change that lengthens the description by more than rounding.
GREEDY = 1e9
# A merge or split must gain more than rounding.
_GAIN = -1e-7
# A kernel call covers about this many cells, or this many groups.
_CELLS_PER_CALL = 20_000
_GROUPS_PER_CALL = 200


class Search:
    """A hierarchy under improvement. `length` follows its description length, and `pulse` is called often."""

    def __init__(self, model: Model, parents: Parents, rng: np.random.Generator, pulse: Callable[[], None]) -> None:
        self.rng, self.pulse = rng, pulse
        self.length = model.length(parents)
        pulse()
        # A second root costs nothing, and lets the first one split into a new level.
        self.state = build_state(model, with_new_root(parents), rng)
        self.group_levels = range(len(parents))
        self._merge_costs = np.empty(len(self.state.nodes))
        self._members = np.empty(len(self.state.nodes), np.int64)

    def parents(self) -> Parents:
        return without_repeats(read_parents(self.state))

    def move(self, level: int, beta: float, sweeps: int = 1) -> None:
        """Offer the cells, or a level's groups, other parents."""
        nodes = np.tile(nodes_at(self.state, level), sweeps)
        for piece in self._pieces(nodes, _CELLS_PER_CALL if level == CELL_LEVEL else 10 * _GROUPS_PER_CALL):
            self.length += try_moves(self.state, piece, float(beta))

    def merge(self, level: int, limit: float = _GAIN) -> None:
        """Make the merges on a level that cost less than `limit`."""
        self._merge(self.rng.permutation(nodes_at(self.state, level)), limit)

    def merge_cheapest(self, level: int, share: float) -> None:
        """Merge about this share of a level's groups into others, even at a loss."""
        groups = nodes_at(self.state, level)
        self._merge(groups, -np.inf)
        cheapest = groups[np.argsort(self._merge_costs[groups], kind="stable")][: int(share * len(groups)) + 1]
        self._merge(cheapest, self._merge_costs[cheapest[-1]] - _GAIN)

    def split(self, level: int, limit: float = _GAIN) -> None:
        """Make the splits on a level that cost less than `limit`."""
        for piece in self._pieces(nodes_at(self.state, level), _GROUPS_PER_CALL):
            self.length += try_splits(self.state, piece, float(limit), self._members)

    def _merge(self, groups: np.ndarray, limit: float) -> None:
        for piece in self._pieces(groups, _GROUPS_PER_CALL):
            self.length += try_merges(self.state, piece, float(limit), self._merge_costs)

    def _pieces(self, nodes: np.ndarray, size: int) -> Iterator[np.ndarray]:
        for start in range(0, len(nodes), size):
            self.pulse()
            yield nodes[start : start + size]
