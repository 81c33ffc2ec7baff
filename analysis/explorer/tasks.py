"""The functions that run on workers. They import what they need there, so that the server never loads numba."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.batch.curve import MixingCurve
from cellhood.analysis.hierarchy.tree import Tree
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.preprocessing.result import Components
from cellhood.analysis.progress import Progress, quiet

LOADING_UMAP = "Loading UMAP: a few minutes on the first launch, seconds after that"
_LOADING_MODEL = "Loading the model: slow only on the first launch"


@dataclass(frozen=True)
class Layout:
    positions: Floats


def components(counts: sparse.csc_array, *, progress: Progress) -> Components:
    from cellhood.analysis.preprocessing.pca import principal_components

    return principal_components(counts.tocsr(), progress=progress)


def neighbours(points: Floats, *, n_others: int, progress: Progress) -> Neighbours:
    from cellhood.analysis.neighbours.search import find_neighbours

    return find_neighbours(points, n_others, progress=progress)


def umap(points: Floats, *, progress: Progress) -> Layout:
    from cellhood.analysis.preprocessing.umap_layout import umap_layout

    progress(LOADING_UMAP, None)
    return Layout(umap_layout(points, progress=progress))


def mixing(points: Floats, codes: Integers, *, sizes: tuple[int, ...], progress: Progress) -> MixingCurve:
    from cellhood.analysis.batch.tally import mixing_curve

    return mixing_curve(points, codes, sizes, progress=progress)


def hierarchy(graph: sparse.csr_array, *, progress: Progress) -> Tree:
    from cellhood.analysis.hierarchy.fit import fit_graph

    fit = fit_graph(graph, progress=progress)
    return Tree(np.ascontiguousarray(fit.levels.to_numpy(np.int32).T), fit.description_length)


def warm_space(*, progress: Progress) -> None:
    """Only what every first picture needs; the other kernels compile in under a second when first used."""
    neighbours(_toy_points(30), n_others=5, progress=_as_stage("Starting", progress))


def warm_umap(*, progress: Progress) -> None:
    umap(_toy_points(1000), progress=_as_stage(LOADING_UMAP, progress))


def warm_hierarchy(*, progress: Progress) -> None:
    report = _as_stage(_LOADING_MODEL, progress)
    hierarchy(neighbours(_toy_points(200), n_others=10, progress=report).matrix(), progress=report)


def _toy_points(n_cells: int) -> Floats:
    return np.random.default_rng(0).standard_normal((n_cells, 6))


def _as_stage(stage: str, progress: Progress) -> Progress:
    """Report one stage, whatever the toy job does. It reports only once, so that a real job does not cut it short."""
    progress(stage, None)
    return quiet
