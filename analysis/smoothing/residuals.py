"""How well each cell's count is predicted by its neighbours, the cell itself left out."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats
from cellhood.analysis.errors import InputError, require_one_of
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.smoothing.count_model import CountModel

Model = Literal["predictive", "plugin"]
# With fewer counts than this, pure Poisson noise fits a large dispersion.
LEAST_COUNTS_TO_FIT = 100
DEFAULT_DISPERSION = 0.3
DISPERSION_GRID = np.concatenate([[0.0], np.logspace(-3, 2, 101)])


@dataclass(frozen=True)
class Residuals:
    count: Floats
    expected: Floats
    pmf: Floats
    residual: Floats  # Pearson
    pvalue: Floats  # two-sided mid-p
    tail: Floats  # randomised upper tail, uniform under the model
    dispersion: float
    dispersion_source: Literal["given", "fitted", "default"]


@dataclass(frozen=True)
class LeaveOneOut:
    """What the predictions for all genes share: the neighbours and their depths."""

    others: sparse.csr_array
    totals: Floats
    pooled_totals: Floats
    unevenness: Floats  # sum(s^2) / sum(s)^2 over the neighbours

    @classmethod
    def build(cls, neighbours: Neighbours, totals: Floats) -> "LeaveOneOut":
        others = neighbours.matrix()
        pooled = others @ totals
        return cls(others, totals, pooled, others @ totals**2 / pooled**2)

    def predict(self, pooled_counts: Floats, model: Model, dispersion: float) -> CountModel:
        """The plug-in model takes the neighbours' rate as true; the predictive one gives it a Jeffreys prior."""
        share = self.totals / self.pooled_totals
        if model == "plugin":
            return CountModel(share * pooled_counts, np.full(len(share), float(dispersion)))
        shape = pooled_counts + 0.5
        return CountModel(share * shape, dispersion + (1 + dispersion) * (1 / shape + dispersion * self.unevenness))

    def residuals(
        self, counts: Floats, *, model: Model = "predictive", dispersion: float | None = None, seed: int = 0
    ) -> Residuals:
        require_one_of("model", model, get_args(Model))
        pooled = self.others @ counts
        source: Literal["given", "fitted", "default"] = "given"
        if dispersion is None and counts.sum() < LEAST_COUNTS_TO_FIT:
            dispersion, source = DEFAULT_DISPERSION, "default"
        elif dispersion is None:
            dispersion, source = self._fit_dispersion(counts, pooled), "fitted"
        elif not 0 <= dispersion < np.inf:
            raise InputError(f"The dispersion is {dispersion}; use 0 for Poisson, a positive number, or None to fit.")

        predicted = self.predict(pooled, model, dispersion)
        pmf = np.exp(predicted.log_pmf(counts))
        below, above = predicted.tails(counts)
        gap = counts - predicted.mean
        with np.errstate(divide="ignore"):  # a count where the plug-in mean is 0 is infinitely far off
            residual = np.divide(gap, np.sqrt(predicted.variance), out=np.zeros(len(gap)), where=gap != 0)
        return Residuals(
            count=counts,
            expected=predicted.mean,
            pmf=pmf,
            residual=residual,
            pvalue=np.minimum(1, 2 * np.minimum(below, above) + pmf),
            tail=np.minimum(1, above + np.random.default_rng(seed).random(len(pmf)) * pmf),
            dispersion=float(dispersion),
            dispersion_source=source,
        )

    def _fit_dispersion(self, counts: Floats, pooled: Floats) -> float:
        """The grid value with the highest predictive likelihood, found coarse to fine."""

        @cache
        def likelihood(position: int) -> float:
            return float(self.predict(pooled, "predictive", DISPERSION_GRID[position]).log_pmf(counts).sum())

        best = max(range(0, len(DISPERSION_GRID), 16), key=likelihood)
        for step in (8, 4, 2, 1):
            near = (best, max(best - step, 0), min(best + step, len(DISPERSION_GRID) - 1))
            best = max(near, key=likelihood)
        return float(DISPERSION_GRID[best])
