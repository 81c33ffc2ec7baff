"""A fitted hierarchy as groups with sizes and parents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellhood.analysis.arrays import Integers, Mask

GRAPH_K = 15  # the size of a neighbourhood in the cell graph, counting the cell


@dataclass(frozen=True)
class Tree:
    labels: Integers  # levels x cells, finest level first, groups in tree order; the last level is the root
    description_length: float

    @property
    def top(self) -> int:
        """The coarsest level that divides the cells, or the root if none does."""
        return max(len(self.labels) - 2, 0)

    @cached_property
    def sizes(self) -> list[Integers]:
        return [np.bincount(level) for level in self.labels]

    def ancestors(self, level: int, above: int) -> Integers:
        """For each group of `level`, the group at level `above` that holds it."""
        holder = np.empty(len(self.sizes[level]), np.int64)
        holder[self.labels[level]] = self.labels[above]
        return holder

    def has(self, level: int, group: int) -> bool:
        return level < len(self.labels) and group < len(self.sizes[level])

    def members(self, level: int, group: int) -> Mask:
        return self.labels[level] == group
