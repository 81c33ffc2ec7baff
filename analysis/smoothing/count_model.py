"""The negative binomial distribution with variance mean + dispersion * mean^2; dispersion 0 is Poisson."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cellhood.analysis.arrays import Floats


@dataclass(frozen=True)
class CountModel:
    """One distribution a cell. The dispersions are either all 0 or all positive."""

    mean: Floats
    dispersion: Floats

    @property
    def variance(self) -> Floats:
        return self.mean + self.dispersion * self.mean**2

    def log_pmf(self, counts: Floats) -> Floats:
        if not self.dispersion.any():
            return special.xlogy(counts, self.mean) - self.mean - special.gammaln(counts + 1)
        odds = self.dispersion * self.mean
        result = np.log1p(odds)
        result /= -self.dispersion
        # Most counts are 0 and most others 1; neither needs the costly beta function.
        seen = np.flatnonzero(counts > 0)
        x, size, odds = counts[seen], 1 / self.dispersion[seen], odds[seen]
        ways, several = np.log(size), np.flatnonzero(x > 1)
        ways[several] = -special.betaln(x[several], size[several]) - np.log(x[several])
        with np.errstate(divide="ignore"):  # a count where the mean is 0 has probability 0
            result[seen] += ways + x * np.log(odds / (1 + odds))
        return result

    def draw(self, random: np.random.Generator) -> Floats:
        noise = random.gamma(1 / self.dispersion, self.dispersion) if self.dispersion.any() else 1
        return random.poisson(self.mean * noise).astype(np.float64)

    def tails(self, counts: Floats) -> tuple[Floats, Floats]:
        """P(X < x) and P(X > x), each computed directly so that small ones keep their digits."""
        below, above = np.zeros(len(counts)), -np.expm1(self.log_pmf(np.zeros(len(counts))))
        seen = np.flatnonzero(counts > 0)
        x, mean, dispersion = counts[seen], self.mean[seen], self.dispersion[seen]
        if dispersion.any():
            odds = dispersion * mean
            below[seen] = special.betainc(1 / dispersion, x, 1 / (1 + odds))
            above[seen] = special.betainc(x + 1, 1 / dispersion, odds / (1 + odds))
        else:
            below[seen], above[seen] = special.pdtr(x - 1, mean), special.pdtrc(x, mean)
        return below, above
