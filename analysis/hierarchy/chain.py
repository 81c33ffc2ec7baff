"""One Markov chain over the hierarchies of a fixed depth."""

from collections.abc import Callable

import numpy as np

from cellhood.analysis.hierarchy.length import Model
from cellhood.analysis.hierarchy.nesting import Parents
from cellhood.analysis.hierarchy.sampling_kernels import sample_merges_and_splits, sample_moves
from cellhood.analysis.hierarchy.state import build_state, nodes_at, read_parents

# Attempts in one round for each item of a level: moves, then merges and splits. Groups are few and slow to settle.
_CELL_EFFORT = 5, 0.3
_GROUP_EFFORT = 10, 3
_VISITS_PER_CALL = 20_000


class Chain:
    """`length` is the description length of the current hierarchy, and `pulse` is called between pieces of work."""

    def __init__(self, model: Model, parents: Parents, rng: np.random.Generator) -> None:
        self.model = model
        self.rng = rng
        self.pulse: Callable[[], None] = lambda: None
        self.state = build_state(model, parents, rng)
        self.length = model.length(parents)

    def parents(self) -> Parents:
        return read_parents(self.state)

    def group_counts(self) -> np.ndarray:
        return self.state.levels["groups"].copy()

    def advance(self) -> None:
        """One round. The work on a level depends only on the levels below it, or the chain would be biased."""
        for level in range(len(self.state.levels) - 1):
            items = nodes_at(self.state, level - 1)
            if len(items) > 1:
                moves, regroupings = _GROUP_EFFORT if level else _CELL_EFFORT
                self.move(items, moves * len(items))
                self.merge_and_split(level, int(regroupings * len(items)) + 1)

    def move(self, items: np.ndarray, attempts: int) -> None:
        for made in range(0, attempts, _VISITS_PER_CALL):
            self.pulse()
            self.length += sample_moves(self.state, items, min(attempts - made, _VISITS_PER_CALL))

    def merge_and_split(self, level: int, attempts: int) -> None:
        while attempts:
            self.pulse()
            if self.state.nodes["children"][self.state.levels["spares"][level]] == 0:
                self.state = build_state(self.model, self.parents(), self.rng)
            items = nodes_at(self.state, level - 1)
            cost, made = sample_merges_and_splits(self.state, items, attempts, _VISITS_PER_CALL)
            self.length += cost
            attempts -= made
