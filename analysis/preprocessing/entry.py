"""Preprocessing an AnnData, and picking the coordinates that other methods work in."""

import warnings
from threading import Lock
from typing import Any

import numpy as np
from anndata import AnnData
from cachetools import LRUCache, cached
from scipy import sparse

from cellhood.analysis.arrays import Floats, Mask
from cellhood.analysis.counts import as_counts, cell_totals, counts_fingerprint, empty_cells_note
from cellhood.analysis.errors import DataWarning, require_one_of, require_whole
from cellhood.analysis.neighbours.table import N_PCS, as_points
from cellhood.analysis.preprocessing.pca import principal_components
from cellhood.analysis.preprocessing.result import Components
from cellhood.analysis.preprocessing.umap_layout import umap_layout


def prepare(adata: AnnData, *, umap: bool = True, seed: int = 0) -> None:
    """Add variable genes, 50 principal components and a UMAP, in place, as Seurat 5 computes them.

    Writes `var["highly_variable"]`, `obsm["X_pca"]`, `uns["pca"]["variance"]` and, unless `umap` is off,
    `obsm["X_umap"]`. X must hold raw counts and stays as it is. Cells without counts are dropped with a warning.
    """
    filled, components = _components_of_filled_cells(as_counts(adata.X))
    if not filled.all():
        adata._inplace_subset_obs(filled)  # the only way in place; scanpy's filters use it too
    elif adata.is_view:
        adata._init_as_actual(adata.copy())
    adata.var["highly_variable"] = np.isin(np.arange(adata.n_vars), components.genes)
    adata.obsm["X_pca"] = components.scores.copy()
    adata.uns["pca"] = {"variance": components.sdev**2}
    if umap:
        adata.obsm["X_umap"] = umap_layout(components.scores[:, :N_PCS], seed=seed).positions


def coordinates(adata: AnnData, use_rep: str | None, n_pcs: int) -> tuple[Mask, Floats]:
    """Which cells have a place in the space, and its first `n_pcs` columns for them. `adata` is not changed."""
    require_whole("n_pcs", n_pcs, 1, 10_000)
    if use_rep is None and "X_pca" not in adata.obsm:
        return coordinates_of_counts(adata.X, n_pcs)
    name = use_rep or "X_pca"
    require_one_of("embedding", name, list(adata.obsm))
    return np.ones(adata.n_obs, bool), as_points(np.asarray(adata.obsm[name])[:, :n_pcs])


def coordinates_of_counts(matrix: Any, n_pcs: int) -> tuple[Mask, Floats]:
    filled, components = _components_of_filled_cells(as_counts(matrix))
    return filled, as_points(components.scores[:, :n_pcs])


def _components_of_filled_cells(counts: sparse.csr_array) -> tuple[Mask, Components]:
    filled = cell_totals(counts) > 0
    components = _remembered_components(counts if filled.all() else counts[filled])
    for note in components.notes + ([] if filled.all() else [empty_cells_note(filled)]):
        warnings.warn(note, DataWarning, stacklevel=3)
    return filled, components


@cached(LRUCache(1), key=counts_fingerprint, lock=Lock())
def _remembered_components(counts: sparse.csr_array) -> Components:
    return principal_components(counts)
