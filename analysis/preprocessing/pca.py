"""Principal components of the scaled variable genes, without ever making the matrix dense."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.compiled import kernel
from cellhood.analysis.counts import cell_totals, log_normalise
from cellhood.analysis.errors import InputError
from cellhood.analysis.preprocessing.result import TREND_SPAN, Components, require_enough_cells
from cellhood.analysis.preprocessing.variable_genes import variable_genes
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.threads import for_each_block, one_blas_thread

N_COMPONENTS = 50
_CAP = 10.0
# Up to this many cells or genes a full SVD is quick, and Lanczos iterations would run out of directions.
FULL_SVD_LIMIT = 200
_GRAM_PARTS, _DENSE_PARTS, _CELLS_AT_ONCE = 8, 4, 1000
# BLAS multiplies this many times as fast as the sparse kernel, which matters beyond about half a second of that.
_DENSE_ADVANTAGE, MOST_SPARSE_PRODUCTS = 15, 2e9
_COMPARING = "Comparing genes"
_GENES_OF_VALUES = 2000
_LARGEST_LOG = 50  # values beyond this have not been logged yet


class Scaled(NamedTuple):
    """Z as a sparse matrix minus one row of shifts, which keeps the zeros."""

    shifted: sparse.csr_array
    shift: Floats


def principal_components(
    counts: sparse.sparray, *, without: tuple[int, ...] = (), progress: Progress = quiet
) -> Components:
    """Normalise, pick the variable genes, scale them and decompose. The genes `without` count only towards depth."""
    counts = counts.tocsr()
    require_enough_cells(counts.shape[0])
    progress("Finding variable genes", None)
    variable = variable_genes(counts)
    genes = variable.ranked[~np.isin(variable.ranked, without)]
    if len(genes) < 2:
        raise InputError("Fewer than 2 variable genes are left to find neighbours with; leave out fewer genes.")
    scores, sdev = scaled_pca(scale(counts, genes), progress=progress)
    return Components(scores, sdev, genes, variable.span)


def components_of_values(matrix: sparse.sparray, *, progress: Progress = quiet) -> Components:
    """For values that are not counts, such as TPM or logs: the genes of highest variance, scaled and decomposed."""
    logs = sparse.csr_array(matrix, dtype=np.float32).astype(np.float64).sorted_indices()
    require_enough_cells(logs.shape[0])
    logs.data[~np.isfinite(logs.data)] = 0
    if logs.nnz and logs.data.min() >= 0 and logs.data.max() > _LARGEST_LOG:
        logs.data = np.log1p(logs.data)
    sd = _means_and_deviations(logs)[1]
    genes = np.argsort(-sd, kind="stable")[: min(_GENES_OF_VALUES, np.count_nonzero(sd))]
    if len(genes) < 2:
        raise InputError("These data have no map, and fewer than 2 genes that vary to make one from; open other data.")
    return Components(*scaled_pca(_standardised(logs[:, np.sort(genes)]), progress=progress), genes, TREND_SPAN)


def scaled_pca(scaled: Scaled, *, progress: Progress = quiet) -> tuple[Floats, Floats]:
    """Scores U D and standard deviations of Z = U D V'. Z is not centred again."""
    shifted, shift = scaled
    n_cells = shifted.shape[0]
    n_components = min(N_COMPONENTS, n_cells - 1, len(shift))
    with one_blas_thread():
        if min(shifted.shape) <= FULL_SVD_LIMIT:
            loadings = np.linalg.svd(shifted.toarray() - shift, full_matrices=False).Vh[:n_components].T
        else:
            loadings = _leading_loadings(shifted, shift, n_components, progress)
        # Signs are arbitrary; fixing them keeps maps from flipping between machines.
        loadings = loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(n_components)])
        scores = shifted @ loadings - shift @ loadings
    return scores, np.sqrt((scores**2).sum(axis=0) / (n_cells - 1))


def scale(counts: sparse.csr_array, genes: Integers) -> Scaled:
    """Z = min((y - mean) / sd, 10) of the log-normalised `genes`."""
    chosen = counts[:, np.sort(genes)]
    chosen.data = log_normalise(chosen.data / np.repeat(cell_totals(counts), np.diff(chosen.indptr)))
    return _standardised(chosen)


def _standardised(logs: sparse.csr_array) -> Scaled:
    mean, sd = _means_and_deviations(logs)
    # A gene that is constant but for rounding must give 0, not amplified noise.
    sd[sd <= 1e-12 * np.abs(mean)] = np.inf
    shift, column = mean / sd, logs.indices
    values = np.minimum(logs.data / sd[column], _CAP + shift[column])
    return Scaled(sparse.csr_array((values, column, logs.indptr), shape=logs.shape), shift)


def _means_and_deviations(logs: sparse.csr_array) -> tuple[Floats, Floats]:
    (n_cells, n_genes), column = logs.shape, logs.indices
    mean = np.bincount(column, logs.data, n_genes) / n_cells
    zeros = n_cells - np.bincount(column, minlength=n_genes)
    squares = np.bincount(column, (logs.data - mean[column]) ** 2, n_genes) + zeros * mean**2
    return mean, np.sqrt(squares / (n_cells - 1))


def _leading_loadings(shifted: sparse.csr_array, shift: Floats, n_components: int, progress: Progress) -> Floats:
    n_cells, n_genes = shifted.shape
    n_products = float(np.square(np.diff(shifted.indptr), dtype=np.float64).sum())
    is_deep = n_products > max(MOST_SPARSE_PRODUCTS, n_cells * n_genes**2 / _DENSE_ADVANTAGE)
    gram = (_gram_by_blocks if is_deep else _gram_by_entries)(shifted, progress)
    progress("Finding principal components", None)
    sums = shifted.sum(axis=0)

    def times_gram(vector: Floats) -> Floats:
        along = shift @ vector
        return dsymv(1.0, gram.T, vector, lower=1) - sums * along + shift * (n_cells * along - sums @ vector)

    operator = LinearOperator(gram.shape, times_gram, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(n_genes)
    values, vectors = eigsh(operator, n_components, which="LA", v0=start, tol=1e-10)
    return vectors[:, np.argsort(-values)]


def _gram_by_entries(shifted: sparse.csr_array, progress: Progress) -> Floats:
    gram = np.zeros((shifted.shape[1],) * 2)
    for_each_block(
        lambda part: _add_products(shifted.indptr, shifted.indices, shifted.data, part.start, gram),
        _GRAM_PARTS,
        1,
        stage=_COMPARING,
        progress=progress,
    )
    return gram


def _gram_by_blocks(shifted: sparse.csr_array, progress: Progress) -> Floats:
    """For deep counts, which have few zeros. The parts and their order are fixed, so threads cannot change a sum."""
    n_cells, n_genes = shifted.shape
    grams = np.zeros((_DENSE_PARTS, n_genes, n_genes))

    def add(part: slice) -> None:
        for start in range(part.start * _CELLS_AT_ONCE, n_cells, _DENSE_PARTS * _CELLS_AT_ONCE):
            block = shifted[start : start + _CELLS_AT_ONCE].toarray()
            grams[part.start] += block.T @ block

    for_each_block(add, _DENSE_PARTS, 1, stage=_COMPARING, progress=progress)
    return grams.sum(axis=0)


@kernel
def _add_products(indptr: Integers, genes: Integers, values: Floats, part: int, gram: Floats) -> None:
    """Fill one part's rows of the upper triangle of S'S. Parts share no entry, so threads cannot change a sum."""
    for cell in range(len(indptr) - 1):
        end = indptr[cell + 1]
        for first in range(indptr[cell], end):
            if genes[first] % _GRAM_PARTS == part:
                row, value = gram[genes[first]], values[first]
                for second in range(first, end):
                    row[genes[second]] += value * values[second]
