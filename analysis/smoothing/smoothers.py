"""Smoothed expression. With the weights at hand, a gene is one sparse product."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.counts import level
from cellhood.analysis.errors import require_one_of, require_whole
from cellhood.analysis.neighbours.table import Neighbours

Method = Literal["raw", "mean_of_logs", "pooled", "tricube", "shifted_tricube"]
TAPERED = ("tricube", "shifted_tricube")
_TRICUBE_WIDTH = 20


@dataclass(frozen=True)
class Smoother:
    """One method on one set of cells. A cell's own weight is always 1, and is not in `weights`."""

    method: Method
    weights: sparse.csr_array

    @classmethod
    def build(cls, method: Method, neighbours: Neighbours) -> "Smoother":
        """Use all columns of `neighbours`; `reach` says how many that should be."""
        weights = _tricube(neighbours.distances, method == "shifted_tricube") if method in TAPERED else None
        return cls(method, neighbours.matrix(weights))

    def __call__(self, counts: Floats, totals: Floats) -> Floats:
        """The smoothed values of one gene, or of a column each, as ln(1 + counts per 10,000)."""
        if self.method == "mean_of_logs":
            return self.mean(level(counts, totals))
        return level(counts + self.weights @ counts, totals + self.weights @ totals)

    def mean(self, values: Floats) -> Floats:
        return ((values + self.weights @ values).T / self.weight_sums).T

    @cached_property
    def weight_sums(self) -> Floats:
        return 1 + _row_sums(self.weights.data, self.weights.shape[0])

    @cached_property
    def own_weight(self) -> float:
        """The share of the weight that lies on the cell itself, for the median cell."""
        return float(np.median(1 / self.weight_sums))

    @cached_property
    def effective_size(self) -> float:
        """The median of (sum w)^2 / sum w^2: the number of equally weighted cells that would smooth as much."""
        return float(np.median(self.weight_sums**2 / (1 + _row_sums(self.weights.data**2, len(self.weight_sums)))))

    def neighbourhood(self, cell: int) -> tuple[Integers, Floats]:
        """The cells that count towards one cell's value and their weights: itself, then the nearest first."""
        entries = slice(self.weights.indptr[cell], self.weights.indptr[cell + 1])
        cells, weights = np.append(cell, self.weights.indices[entries]), np.append(1.0, self.weights.data[entries])
        return cells[weights > 0], weights[weights > 0]


def reach(method: Method, k: int, width: int | None = None) -> int:
    """How many other cells a method looks at."""
    require_one_of("method", method, get_args(Method))
    require_whole("k", k, 2, 10_000)
    if width is not None:
        require_whole("width", width, 1, 10_000)
    if method == "tricube":
        return width or _TRICUBE_WIDTH
    if method == "shifted_tricube":
        return width or 2 * k
    return 0 if method == "raw" else k - 1


def _row_sums(values: Floats, n_cells: int) -> Floats:
    """By hand, since scipy's reductions may sort the rows, which `neighbourhood` needs nearest first."""
    return values.reshape(n_cells, len(values) // n_cells).sum(axis=1)


def _tricube(distances: Floats, shifted: bool) -> Floats:
    """(1 - u^3)^3, with u running from 0 at the cell (or its nearest other, if shifted) to 1 at the last column."""
    beyond = distances - distances[:, :1] if shifted else distances
    width = beyond[:, -1:]
    # Where the width is 0 the cells coincide, and weigh the same.
    u = np.divide(beyond, width, out=np.zeros_like(beyond), where=width > 0)
    near = 1 - u * u * u
    return near * near * near
