"""Smoothing and residuals of one gene of an AnnData."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from cellhood.analysis.arrays import Floats
from cellhood.analysis.counts import as_counts, cell_totals, empty_cells_note
from cellhood.analysis.errors import DataWarning, require_whole
from cellhood.analysis.genes import GeneIndex
from cellhood.analysis.neighbours.search import remembered_neighbours
from cellhood.analysis.neighbours.table import N_PCS, Neighbours
from cellhood.analysis.preprocessing.entry import coordinates
from cellhood.analysis.smoothing.residuals import LEAST_COUNTS_TO_FIT, LeaveOneOut, Model
from cellhood.analysis.smoothing.smoothers import Method, Smoother, reach


def smooth(
    adata: AnnData,
    gene: str,
    *,
    method: Method = "pooled",
    k: int = 30,
    width: int | None = None,
    use_rep: str | None = None,
    n_pcs: int = N_PCS,
    seed: int = 0,
) -> pd.Series:
    """A gene's expression smoothed over each cell and its k - 1 nearest others, as ln(1 + counts per 10,000).

    `pooled` divides the neighbourhood's counts by its total counts, and `mean_of_logs` averages the cells' own
    values. `tricube` and `shifted_tricube` pool with weights that reach 0 at the `width`-th nearest other cell
    (20 and 2k by default). `raw` does not smooth.
    """
    data = _gene_in_space(adata, gene, reach(method, k, width), use_rep, n_pcs, seed)
    return pd.Series(Smoother.build(method, data.neighbours, data.totals)(data.counts), data.cells, name=gene)


def residuals(
    adata: AnnData,
    gene: str,
    *,
    model: Model = "predictive",
    dispersion: float | None = None,
    k: int = 30,
    use_rep: str | None = None,
    n_pcs: int = N_PCS,
    seed: int = 0,
) -> pd.DataFrame:
    """Each cell's count against the prediction from its k nearest other cells.

    Columns: `count`, `expected`, `pmf`, `residual` (Pearson), `pvalue` (two-sided mid-p) and `tail` (the randomised
    upper tail of the QQ plot). Dispersion 0 is Poisson and None fits it; `attrs["dispersion"]` is the value used.
    """
    require_whole("k", k, 1, 10_000)
    data = _gene_in_space(adata, gene, k, use_rep, n_pcs, seed)
    check = LeaveOneOut.build(data.neighbours, data.totals)
    result = check.residuals(data.counts, model=model, dispersion=dispersion, seed=seed)
    if result.dispersion_source == "default":
        note = f"{gene} has under {LEAST_COUNTS_TO_FIT} counts, too few to fit a dispersion; used {result.dispersion}."
        warnings.warn(note, DataWarning, stacklevel=2)
    columns = ("count", "expected", "pmf", "residual", "pvalue", "tail")
    table = pd.DataFrame({name: getattr(result, name) for name in columns}, index=data.cells)
    table.attrs["dispersion"] = result.dispersion
    return table


@dataclass(frozen=True)
class _GeneInSpace:
    cells: pd.Index
    counts: Floats
    totals: Floats
    neighbours: Neighbours


def _gene_in_space(
    adata: AnnData, gene: str, n_others: int, use_rep: str | None, n_pcs: int, seed: int
) -> _GeneInSpace:
    position = GeneIndex(adata.var).require(gene)
    counts = as_counts(adata.X)
    totals = cell_totals(counts)
    filled = totals > 0
    if n_others:
        placed, points = coordinates(adata, use_rep, n_pcs)
        neighbours = remembered_neighbours(points[filled[placed]], n_others, seed=seed)
    else:
        placed = np.ones(adata.n_obs, bool)
        neighbours = Neighbours(np.empty((filled.sum(), 0), np.int32), np.empty((filled.sum(), 0)))
    if not filled[placed].all():
        warnings.warn(empty_cells_note(filled), DataWarning, stacklevel=3)
    values = counts[:, [position]].toarray().ravel().astype(np.float64)
    return _GeneInSpace(adata.obs_names[filled], values[filled], totals[filled], neighbours)
