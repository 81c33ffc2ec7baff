"""Seurat's "CCA": the singular vectors of the cell-by-cell correlations between two sets of cells."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, svds

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.preprocessing.pca import FULL_SVD_LIMIT, Scaled
from cellhood.analysis.threads import one_blas_thread


def cca(scaled: Scaled, first: Integers, second: Integers, n_components: int) -> tuple[Floats, Floats]:
    """U stacked on V, and D, of A B' = U D V'. A and B hold the two sets' cells, each standardised across genes."""
    a, b = _standardised(scaled, first), _standardised(scaled, second)
    product = a @ b.T
    n_components = min(n_components, *(size - 1 for size in (*product.shape, a.shape[1])))
    with one_blas_thread():
        if len(second) <= FULL_SVD_LIMIT:
            u, d, vt = np.linalg.svd(product @ np.eye(len(second)), full_matrices=False)
        elif len(first) <= FULL_SVD_LIMIT:
            u, d, vt = np.linalg.svd((product.T @ np.eye(len(first))).T, full_matrices=False)
        else:
            start = np.random.default_rng(0).standard_normal(min(product.shape))
            u, d, vt = svds(product, n_components, v0=start, tol=1e-4)  # svds squares the tolerance
    leading = np.argsort(-d)[:n_components]
    coordinates = np.vstack([u, vt.T])[:, leading]
    return coordinates * np.where(coordinates[0] < 0, -1, 1), d[leading]


def _standardised(scaled: Scaled, cells: Integers) -> LinearOperator:
    """(Z - each row's mean) / each row's sd, applied without making Z dense."""
    shifted, shift = scaled.shifted[cells], scaled.shift[:, None]
    n_genes = len(shift)
    mean = (shifted.sum(axis=1)[:, None] - shift.sum()) / n_genes
    squares = (shifted**2).sum(axis=1)[:, None] - 2 * (shifted @ shift) + (shift**2).sum()
    sd = np.sqrt(np.maximum(squares - n_genes * mean**2, 1e-300) / (n_genes - 1))

    def times(genes: Floats) -> Floats:
        genes = genes.reshape(n_genes, -1)
        return (shifted @ genes - shift.T @ genes - mean * genes.sum(axis=0)) / sd

    def transposed_times(weights: Floats) -> Floats:
        weights = weights.reshape(len(cells), -1) / sd
        return shifted.T @ weights - shift * weights.sum(axis=0) - mean.T @ weights

    return LinearOperator(shifted.shape, times, transposed_times, times, np.float64, transposed_times)
