"""The results behind the Hierarchy view."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cellhood.analysis.arrays import Floats, Integers, fingerprint
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import workers
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.explorer.fitting import Fitted
from cellhood.analysis.explorer.space import FEW_CELLS, Space
from cellhood.analysis.explorer.state import STORED
from cellhood.analysis.hierarchy.markers import highest_first, weighted_markers
from cellhood.analysis.hierarchy.membership import Membership
from cellhood.analysis.hierarchy.posterior import Posterior
from cellhood.analysis.hierarchy.result import Clusters
from cellhood.analysis.hierarchy.stored import stored_hierarchy
from cellhood.analysis.hierarchy.tree import GRAPH_K, Tree
from cellhood.analysis.jobs.job import Job, NotReadyError, Result
from cellhood.analysis.layouts.result import Layout
from cellhood.analysis.neighbours.table import N_PCS

_MOST_CELL_ROUNDS = 100_000_000  # some twenty minutes of one worker


@dataclass(frozen=True)
class Hierarchy:
    key: str
    tree: Tree
    degree_corrected: bool
    lengths: Floats | None  # a level each; None for a stored hierarchy, whose graph is not known
    n_unlabelled: int = 0


def hierarchy(space: Space, fit: str | None = None) -> Hierarchy:
    fit = fit or space.state.fit
    if fit == STORED:
        return space.remember(("stored hierarchy", space.subset.key), lambda: _stored(space))
    job = _fit_job(space, fit)
    fitted = space.result(job)
    tree = space.remember(job.key, lambda: Tree.of(fitted.labels))
    return Hierarchy(job.key, tree, job.options["degree_corrected"], fitted.lengths)


def prefetch(space: Space) -> None:
    """Use idle time for the fit that the Hierarchy view opens on."""
    asked = space.asked
    is_usual = (
        not (
            asked.cells or asked.within or asked.limits or asked.view == "data" or asked.space or asked.fit or asked.tab
        )
        and asked.n_pcs == N_PCS
    )
    if is_usual and space.n_cells <= FEW_CELLS and space.state.fit != STORED:
        with suppress(NotReadyError, InputError):
            if (job := _fit_job(space, space.state.fit)).key not in space.visitor.cancelled:
                space.explorer.jobs.prefetch(job)


def affinity(space: Space, of: Hierarchy) -> Membership:
    return _of_fit(space, of, "Computing affinities", "hierarchy.affinity:graph_affinity", Membership, workers.QUICK)


def stability(space: Space, of: Hierarchy) -> Floats:
    return space.remember(("stability", of.key, space.points().key), lambda: affinity(space, of).stability())


def posterior(space: Space, of: Hierarchy) -> Posterior:
    if (space.state.rounds or 0) > (most := max(_MOST_CELL_ROUNDS // space.n_cells, 100)):
        raise InputError(
            f"The page samples {space.n_cells:,} cells for up to {most:,} rounds; go back, or use the library."
        )
    return _of_fit(
        space,
        of,
        "Sampling hierarchies",
        "hierarchy.sampling:sample_posterior",
        Posterior,
        workers.SLOW,
        n_rounds=space.state.rounds,
    )


def markers(space: Space, weights: Floats) -> pd.DataFrame:
    """All genes, by their weighted t."""

    def compute() -> pd.DataFrame:
        table = weighted_markers(space.counts(), space.totals, weights).set_axis(space.dataset.genes.labels)
        return highest_first(table, space.dataset.shared)

    return space.inline_if_few("Finding markers", ("weighted", space.counts_key, fingerprint(weights)), compute)


def leiden(space: Space) -> Groups:
    options = {"resolution": space.state.resolution}
    job = _graph_job(
        space, "Finding Leiden clusters", "hierarchy.leiden:leiden", Clusters, workers.QUICK, None, options
    )
    labels = space.result(job).labels
    return Groups("Leiden", labels, [f"cluster {number}" for number in range(labels.max() + 1)])


def graph_layout(space: Space, name: str) -> tuple[str, Layout]:
    """With a key that identifies it."""
    layout, _, from_tree = name.partition("_")
    labels = hierarchy(space).tree.labels if from_tree else None
    function, options = "layouts.draw:draw_layout", {"layout": layout}
    job = _graph_job(space, "Laying out the graph", function, Layout, workers.SLOW, labels, options)
    return job.key, space.result(job)


def _stored(space: Space) -> Hierarchy:
    found = stored_hierarchy(space.dataset.stored_levels.iloc[space.cells])
    if found is None:
        raise InputError("The stored hierarchy labels none of these cells; choose another fit under More.")
    tree = Tree.of(found.labels, found.level_numbers)
    return Hierarchy(fingerprint(found.labels), tree, True, None, int(found.unlabelled.sum()))


def fit_options(fit: str) -> dict[str, Any]:
    model, seed = fit.split("-")
    return {"degree_corrected": model == "corrected", "seed": int(seed)}


def _fit_job(space: Space, fit: str) -> Job[Fitted]:
    options = fit_options(fit)
    return _graph_job(space, "Fitting the hierarchy", "explorer.fitting:fit", Fitted, workers.SLOW, None, options)


def _of_fit(
    space: Space, of: Hierarchy, title: str, function: str, result_type: type[Result], lane: str, **options: Any
) -> Result:
    options["degree_corrected"] = of.degree_corrected
    return space.result(_graph_job(space, title, function, result_type, lane, of.tree.labels, options))


def _graph_job(
    space: Space,
    title: str,
    function: str,
    result_type: type[Result],
    lane: str,
    labels: Integers | None,
    options: dict[str, Any],
) -> Job[Result]:
    """A job on the cell graph, and on a hierarchy's labels if there are any."""
    points = space.points()
    neighbours, more = space.neighbours(GRAPH_K - 1, points), () if labels is None else (labels,)
    source = fingerprint(points.key, *more)
    return space.job(title, function, result_type, source, lambda: (neighbours.matrix(), *more), lane, **options)
