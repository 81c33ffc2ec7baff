"""The UMAP of a space. It is for display only: neighbours never come from it."""

import warnings

import numpy as np

from cellhood.analysis import compiled  # noqa: F401  # must precede umap, or its machine code is kept elsewhere
from cellhood.analysis.arrays import Floats
from cellhood.analysis.layouts.result import Layout
from cellhood.analysis.neighbours.search import find_neighbours
from cellhood.analysis.neighbours.table import unit_length
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.threads import one_blas_thread

LOADING = "Loading UMAP: a few minutes on the first launch, seconds after that"
_NEIGHBOURS = 30
_SEURAT_SEED = 42


def umap_layout(points: Floats, *, seed: int = 0, progress: Progress = quiet) -> Layout:
    """Two coordinates a cell, with Seurat's settings: 30 neighbours, cosine distance, min_dist 0.3."""
    progress(LOADING, None)
    from umap import UMAP

    directions = unit_length(points)
    n_neighbours = min(_NEIGHBOURS, len(points) - 1)
    # Between unit vectors the cosine distance is half the squared Euclidean one.
    indices, distances = find_neighbours(directions, n_neighbours - 1, seed=seed, progress=progress).with_self()
    progress("Laying out the cells", None)
    model = UMAP(
        n_neighbors=n_neighbours,
        metric="cosine",
        min_dist=0.3,
        random_state=_SEURAT_SEED + seed,
        precomputed_knn=(indices, (distances**2 / 2).astype(np.float32)),
        # The legacy layout is slower, and repeatable only on one thread.
        compatibility_layout=False,
    )
    with warnings.catch_warnings(), one_blas_thread():
        warnings.filterwarnings("ignore", message=r"precomputed_knn\[2\]")  # about transform(), which is not used
        return Layout(model.fit_transform(directions.astype(np.float32)))
