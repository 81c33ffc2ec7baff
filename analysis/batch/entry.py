"""kBET on an array or an AnnData."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from cellhood.analysis.arrays import Floats, Mask
from cellhood.analysis.batch.curve import size_grid
from cellhood.analysis.batch.kbet import KbetResult, evaluate
from cellhood.analysis.batch.labels import Batches
from cellhood.analysis.batch.tally import mixing_curve
from cellhood.analysis.errors import DataWarning, InputError, require_one_of
from cellhood.analysis.neighbours.table import N_PCS, as_points
from cellhood.analysis.preprocessing.entry import coordinates, coordinates_of_counts


def kbet(
    data: Any,
    batch: Any,
    *,
    k: int | None = None,
    alpha: float = 0.05,
    adapt: bool = True,
    use_rep: str | None = None,
    n_pcs: int = N_PCS,
    seed: int = 0,
) -> KbetResult:
    """Test each cell with its k - 1 nearest others for the batch shares of the whole data set (chi-square).

    `data` is an array of coordinates, taken as given; a sparse matrix of counts, which is prepared first; or an
    AnnData, whose first `n_pcs` components are used. `batch` is one label a cell, or a column of the AnnData.
    Without `k`, the size with the highest rejection rate is used. With `adapt`, cells that are in nobody's
    neighbourhood are left out of the batch shares if their make-up is unusual.
    """
    if isinstance(data, AnnData) and isinstance(batch, str):
        require_one_of("cell column", batch, list(data.obs.columns))
        batch = data.obs[batch]
    batches = Batches.from_labels(batch)
    placed, points = _space(data, use_rep, n_pcs)
    if len(batches.codes) != len(placed):
        raise InputError(f"There are {len(batches.codes):,} batch labels for {len(placed):,} cells; give one a cell.")
    batches = Batches.from_labels(batches.codes[placed])
    sizes = size_grid(len(points), len(batches.names)) if k is None else (k,)
    result = evaluate(mixing_curve(points, batches.codes, sizes, seed=seed), k=k, alpha=alpha, adapt=adapt, seed=seed)
    for note in result.notes:
        warnings.warn(note, DataWarning, stacklevel=2)
    return _among_all_cells(result, placed)


def _space(data: Any, use_rep: str | None, n_pcs: int) -> tuple[Mask, Floats]:
    if isinstance(data, AnnData):
        return coordinates(data, use_rep, n_pcs)
    if sparse.issparse(data):
        return coordinates_of_counts(data, n_pcs)
    points = as_points(data)
    return np.ones(len(points), bool), points


def _among_all_cells(result: KbetResult, placed: Mask) -> KbetResult:
    """Number the cells as the caller does, the empty ones included."""
    pvalues = np.full(len(placed), np.nan)
    pvalues[placed] = result.pvalues
    outsiders = result.outsiders and replace(result.outsiders, cells=np.flatnonzero(placed)[result.outsiders.cells])
    return replace(result, pvalues=pvalues, outsiders=outsiders)
