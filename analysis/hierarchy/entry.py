"""The nested block model of an AnnData or a graph."""

from dataclasses import replace
from typing import Any

from anndata import AnnData

from cellhood.analysis.errors import require_whole
from cellhood.analysis.hierarchy.fit import fit_graph
from cellhood.analysis.hierarchy.result import HierarchyFit
from cellhood.analysis.hierarchy.tree import GRAPH_K
from cellhood.analysis.neighbours.search import remembered_neighbours
from cellhood.analysis.neighbours.table import N_PCS
from cellhood.analysis.preprocessing.entry import coordinates


def fit_hierarchy(
    graph: Any,
    *,
    degree_corrected: bool = True,
    k: int = GRAPH_K,
    use_rep: str | None = None,
    n_pcs: int = N_PCS,
    seed: int = 0,
) -> HierarchyFit:
    """Nested groups of cells, chosen to minimise the description length of the cell graph.

    `graph` is a sparse adjacency matrix, or an AnnData, in which two cells are joined when either is among the
    other's k - 1 nearest. The model chooses the number of groups and of levels.
    """
    if not isinstance(graph, AnnData):
        return fit_graph(graph, degree_corrected=degree_corrected, seed=seed)
    require_whole("k", k, 2, 10_000)
    placed, points = coordinates(graph, use_rep, n_pcs)
    adjacency = remembered_neighbours(points, k - 1, seed=seed).matrix()
    fit = fit_graph(adjacency, degree_corrected=degree_corrected, seed=seed)
    return replace(fit, levels=fit.levels.set_axis(graph.obs_names[placed]))
