"""Fitting the nested block model: the order in which the search takes its steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cellhood.analysis.hierarchy.graphs import group_graph, simple_graph
from cellhood.analysis.hierarchy.kernels import GREEDY
from cellhood.analysis.hierarchy.layout import CELL_LEVEL
from cellhood.analysis.hierarchy.length import Model, upper_length
from cellhood.analysis.hierarchy.nesting import Parents, table_from_parents, without_level
from cellhood.analysis.hierarchy.result import HierarchyFit
from cellhood.analysis.hierarchy.search import Search
from cellhood.analysis.hierarchy.start import rough_levels
from cellhood.analysis.progress import Progress, quiet

# Inverse temperatures, one for each round of annealing.
_FORMING = np.geomspace(0.45, 1.2, 10)
_REFINING = np.append(np.geomspace(1.0, 3.0, 6), [GREEDY, GREEDY])
_SWEEPS_PER_ROUND = 10


def fit_graph(graph: Any, *, degree_corrected: bool = True, seed: int = 0, progress: Progress = quiet) -> HierarchyFit:
    """Find nested groups of cells that describe the graph briefly, choosing the numbers of groups and levels.

    `graph` is a sparse adjacency matrix, read as undirected, unweighted and without loops. The search is a heuristic:
    a seed always gives the same hierarchy, and other seeds give others of similar length.
    """
    prepare = partial(progress, "Preparing the cell graph", None)
    prepare()
    adjacency = simple_graph(graph)
    prepare()
    model = Model(adjacency, degree_corrected)
    rng = np.random.default_rng(seed)
    prepare()
    parents = rough_levels(adjacency, 20, 4, rng)
    parents = _anneal(model, parents, _FORMING, rng, partial(progress, "Finding groups of cells"))
    parents = _without_idle_levels(model, parents)
    parents = _anneal(model, parents, _REFINING, rng, partial(progress, "Refining the groups"))
    parents = _without_idle_levels(model, parents)
    parents = min([np.zeros_like(parents[0])], parents, key=model.length)
    return HierarchyFit(table_from_parents(parents), model.length(parents), degree_corrected)


def _anneal(
    model: Model, parents: Parents, betas: np.ndarray, rng: np.random.Generator, report: Callable[[float], None]
) -> Parents:
    search = Search(model, parents, rng, partial(report, 0.0))
    for finished, beta in enumerate(betas):
        search.pulse = partial(report, finished / len(betas))
        for _ in range(2):
            for level in (CELL_LEVEL, *search.group_levels):
                search.move(level, beta, _SWEEPS_PER_ROUND // 2)
        for level in search.group_levels:
            search.split(level)
            search.merge(level)
    report(1.0)
    return search.parents()


def _without_idle_levels(model: Model, parents: Parents) -> Parents:
    groups = group_graph(model.graph, parents[0])
    upper = parents[1:]
    while True:
        choices = [upper, *(without_level(upper, level) for level in range(len(upper) - 1))]
        best = min(choices, key=partial(upper_length, groups))
        if best is upper:
            return [parents[0], *upper]
        upper = best
