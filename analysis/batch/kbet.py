"""The test itself, as a look-up in a mixing curve."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from cellhood.analysis.arrays import Floats, Integers, Mask
from cellhood.analysis.batch.curve import MixingCurve, chi_square
from cellhood.analysis.errors import InputError

N_REPEATS = 100


@dataclass(frozen=True)
class KbetParams:
    k: int
    alpha: float
    adapt: bool
    test_size: int
    n_repeats: int
    seed: int


@dataclass(frozen=True)
class Outsiders:
    """The cells that are in no other cell's neighbourhood."""

    cells: Integers
    pvalue: float  # of their batch make-up against that of all cells
    adapted: bool  # whether the tests use the batch shares of the other cells instead


@dataclass(frozen=True)
class KbetResult:
    rejection_rate: float  # over all tested cells; low is well mixed
    expected_rate: float  # the same with shuffled labels
    pvalues: Floats  # a cell each; NaN where untested
    stats: pd.DataFrame  # expected, observed and signif; a row a repeat
    outsiders: Outsiders | None
    params: KbetParams
    notes: tuple[str, ...]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean and the 2.5, 50 and 97.5% quantiles of `stats`."""
        quantiles = self.stats.quantile([0.025, 0.5, 0.975]).set_axis(["2.5%", "50%", "97.5%"])
        return pd.concat([self.stats.mean().to_frame("mean").T, quantiles])


def evaluate(
    curve: MixingCurve, *, k: int | None = None, alpha: float = 0.05, adapt: bool = True, seed: int = 0
) -> KbetResult:
    """kBET at one of the curve's sizes; by default the smallest of those with the highest rejection rate."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha is {alpha}; use a level between 0 and 1, such as 0.05.")
    n_cells, n_tested = len(curve.codes), len(curve.tested)
    shares = np.bincount(curve.codes) / n_cells
    freedom = len(shares) - 1
    critical = special.chdtri(freedom, alpha)
    if k is None:
        k = int(curve.sizes[np.count_nonzero(curve.statistics[:, 0] > critical, axis=1).argmax()])
    step = curve.sizes.tolist().index(k)

    notes, outsiders, statistic = [], None, curve.statistics[step, 0]
    if adapt and n_tested == n_cells:
        outsiders, inner_shares = _outsiders(curve.needed_size > k, curve.codes, shares, alpha)
        if outsiders.adapted:
            statistic = chi_square(curve.counts[step], inner_shares)
        elif outsiders.pvalue < alpha:
            notes.append("A whole batch is in no other cell's neighbourhood, so the batch shares were not adapted.")
    # The statistic takes few distinct values when batches are few, and the tail function is slow.
    distinct, position = np.unique(statistic, return_inverse=True)
    pvalues = np.full(n_cells, np.nan)
    pvalues[curve.tested] = special.chdtrc(freedom, distinct)[position]
    rejected = pvalues[curve.tested] < alpha
    rejected_shuffled = curve.statistics[step, 1:] > critical
    rate = float(rejected.mean())

    if n_tested < n_cells:
        error = math.sqrt(rate * (1 - rate) / n_tested)
        notes.append(
            f"Tested a seeded sample of {n_tested:,} cells against all {n_cells:,}, without the outsider step; "
            f"the rate's standard error is {error:.3f}."
        )
    if (least := k * shares.min()) < 5:
        notes.append(f"The smallest batch expects only {least:.1f} cells a neighbourhood, so the p-values are rough.")
    test_size = min(max(math.ceil(n_cells / 10), 25 if n_cells > 25 else 1), n_tested)
    return KbetResult(
        rejection_rate=rate,
        expected_rate=float(rejected_shuffled.mean()),
        pvalues=pvalues,
        stats=_repeats(rejected, rejected_shuffled, test_size, alpha, seed),
        outsiders=outsiders,
        params=KbetParams(k, alpha, adapt, test_size, N_REPEATS, seed),
        notes=tuple(notes),
    )


def significance(observed: Floats, expected: Floats, test_size: int, alpha: float) -> Floats:
    """The chance of a rate as high as `observed` under a normal around `expected`, cut to the range 0 to 1."""
    spread = np.sqrt(expected * (1 - expected) / test_size)
    spread = np.where(spread > 0, spread, alpha)
    from_zero, from_observed, from_one = (special.ndtr((expected - rate) / spread) for rate in (0, observed, 1))
    return (from_observed - from_one) / (from_zero - from_one)


def _outsiders(outside: Mask, codes: Integers, shares: Floats, alpha: float) -> tuple[Outsiders, Floats]:
    """The outsiders, and the batch shares among all other cells."""
    counts = np.bincount(codes[outside], minlength=len(shares))
    pvalue = float(special.chdtrc(len(shares) - 1, chi_square(counts, shares))) if outside.any() else 1.0
    inner = np.bincount(codes) - counts
    return Outsiders(np.flatnonzero(outside), pvalue, bool(pvalue < alpha and inner.all())), inner / inner.sum()


def _repeats(rejected: Mask, rejected_shuffled: Mask, test_size: int, alpha: float, seed: int) -> pd.DataFrame:
    """Rates in random draws of cells. Only a cell's outcomes matter, so it draws from their tallies."""
    n_shuffles = len(rejected_shuffled)
    kinds = np.bincount(2 * rejected_shuffled.sum(axis=0) + rejected, minlength=2 * (n_shuffles + 1))
    drawn = np.random.default_rng(seed).multivariate_hypergeometric(kinds, test_size, size=N_REPEATS)
    times_shuffled, times_real = np.divmod(np.arange(len(kinds)), 2)
    observed, expected = drawn @ times_real / test_size, drawn @ times_shuffled / (n_shuffles * test_size)
    signif = significance(observed, expected, test_size, alpha)
    return pd.DataFrame({"expected": expected, "observed": observed, "signif": signif})
