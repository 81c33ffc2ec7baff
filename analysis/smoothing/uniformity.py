"""Are the randomised tail probabilities uniform? The numbers behind the QQ plot."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cellhood.analysis.arrays import Floats, Integers

# Probabilities can underflow to 0; they are drawn here.
SMALLEST_PROBABILITY = 1e-300
_WHOLE_TAIL = 300
_BULK_POINTS = 200


@dataclass(frozen=True)
class QQ:
    """All on the -log10 scale, most extreme first."""

    cells: Integers
    expected: Floats
    observed: Floats
    band_low: Floats
    band_high: Floats


def minus_log10(probabilities: Floats) -> Floats:
    return np.abs(np.log10(np.maximum(probabilities, SMALLEST_PROBABILITY)))


def uniform_qq(tail: Floats) -> QQ:
    """The i-th smallest against (i - 1/2) / n, with its pointwise 95% band. The bulk is thinned, the tail never."""
    n_cells = len(tail)
    whole = min(_WHOLE_TAIL, n_cells)
    ranks = np.union1d(np.arange(1, whole + 1), np.geomspace(whole, n_cells, _BULK_POINTS).round().astype(int))
    cells = np.argsort(tail)[ranks - 1]
    low, high = (minus_log10(special.betaincinv(ranks, n_cells + 1 - ranks, q)) for q in (0.975, 0.025))
    return QQ(cells, minus_log10((ranks - 0.5) / n_cells), minus_log10(tail[cells]), low, high)
