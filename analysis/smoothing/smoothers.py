"""Smoothed expression. With the weights at hand, a gene is one sparse product."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats
from cellhood.analysis.counts import log_normalise
from cellhood.analysis.errors import require_one_of, require_whole
from cellhood.analysis.neighbours.table import Neighbours

Method = Literal["raw", "mean_of_logs", "pooled", "tricube", "shifted_tricube"]
_TRICUBE_WIDTH = 20


@dataclass(frozen=True)
class Smoother:
    """One method on one set of cells. A cell's own weight is always 1, and is not in `weights`."""

    method: Method
    weights: sparse.csr_array
    totals: Floats
    pooled_totals: Floats

    @classmethod
    def build(cls, method: Method, neighbours: Neighbours, totals: Floats) -> "Smoother":
        """Use all columns of `neighbours`; `reach` says how many that should be."""
        tapered = method in ("tricube", "shifted_tricube")
        weights = neighbours.matrix(_tricube(neighbours.distances, method == "shifted_tricube") if tapered else None)
        return cls(method, weights, totals, totals + weights @ totals)

    def __call__(self, counts: Floats) -> Floats:
        """One gene's smoothed values, as ln(1 + counts per 10,000)."""
        if self.method == "mean_of_logs":
            logs = log_normalise(counts / self.totals)
            return (logs + self.weights @ logs) / (1 + np.diff(self.weights.indptr))
        return log_normalise((counts + self.weights @ counts) / self.pooled_totals)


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


def _tricube(distances: Floats, shifted: bool) -> Floats:
    """(1 - u^3)^3, with u running from 0 at the cell (or its nearest other, if shifted) to 1 at the last column."""
    beyond = distances - distances[:, :1] if shifted else distances
    width = beyond[:, -1:]
    # Where the width is 0 the cells coincide, and weigh the same.
    u = np.divide(beyond, width, out=np.zeros_like(beyond), where=width > 0)
    near = 1 - u * u * u
    return near * near * near
