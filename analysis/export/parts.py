"""What each analysis adds to the file of results."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cellhood.analysis.arrays import Array, Integers
from cellhood.analysis.conditions.pooled import difference_table
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import batch, choices, conditions, hierarchy, smoothing
from cellhood.analysis.explorer.maps import map_of
from cellhood.analysis.explorer.selection import against_of, selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import STORED
from cellhood.analysis.jobs.job import NotReadyError


@dataclass(frozen=True)
class Part:
    cells: Integers  # the positions in the data set that `obs` and `obsm` describe
    obs: dict[str, Array] = field(default_factory=dict)
    obsm: dict[str, Array] = field(default_factory=dict)
    var: dict[str, Array] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)


def _pcs(space: Space) -> Part:
    found = space.components()
    variable = {"highly_variable": np.isin(np.arange(len(space.dataset.var)), found.genes)}
    return Part(space.cells, obsm={"X_pca": found.scores}, var=variable, summary={"variance": found.sdev**2})


def _integration(space: Space) -> Part:
    if not space.is_integrated:
        return Part(space.cells)
    summary = {"method": space.name, "over": space.integrated_over}
    return Part(space.cells, obsm={f"X_{space.name}": space.coordinates().scores}, summary=summary)


def _map(space: Space) -> Part:
    wanted, found = space.state.map, map_of(space)
    if found.stands_in:
        raise NotReadyError(space.awaited.pop())
    if wanted != choices.UMAP and wanted not in choices.GRAPH_LAYOUTS:
        raise InputError(f"The map is {found.name}, so no UMAP was computed; choose UMAP as the map for one.")
    return Part(space.cells, obsm={"X_umap" if wanted == choices.UMAP else f"X_draw_graph_{wanted}": found.positions})


def _smoothed(space: Space) -> Part:
    gene = smoothing.expression(space, thin=space.state.thin)
    smoother, notes = smoothing.smoother(space, space.state.method)
    summary = {"effective_size": smoother.effective_size, "own_weight": smoother.own_weight, "notes": notes}
    return Part(space.cells, {f"{gene.name}_smoothed": smoother(gene.counts, gene.totals)}, summary=summary)


def _residuals(space: Space) -> Part:
    (gene, whole), (k, notes) = smoothing.judged(space), space.within_reach(space.state.k)
    found = smoothing.residuals(space, gene, space.points(whole), k)[1]
    summary = {"dispersion": found.dispersion, "dispersion_source": found.dispersion_source, "notes": notes}
    return Part(space.cells, _named(gene.name, found.table[["expected", "residual", "pvalue"]]), summary=summary)


def _difference(space: Space) -> Part:
    space = space.variant(tab="conditions")
    gene, k = smoothing.expression(space), space.state.k
    sides, shared = conditions.sides(space, conditions.side_labels(space)), _integration(space)
    columns = _named(gene.name, difference_table(sides.levels(gene.counts, gene.totals, k)))
    summary = shared.summary | {"noise_floor": sides.noise_floor(gene.counts, gene.totals, k)}
    return Part(space.cells, columns, shared.obsm, summary=summary)


def _kbet(space: Space) -> Part:
    tested = batch.sample(space)
    found = batch.kbet(space, tested)
    summary = {"rejection_rate": found.rejection_rate, "expected_rate": found.expected_rate, "summary": found.summary}
    summary |= {name: value for name, value in asdict(found.params).items() if name in ("k", "test_size", "seed")}
    summary["notes"] = [*tested.notes, *found.notes]
    return Part(tested.in_dataset, {"kbet_pvalue": found.pvalues}, summary=summary)


def _hierarchy(space: Space) -> Part:
    """Only waited for here, since it is stored in schist's form and not as a part."""
    if space.state.fit == STORED:
        raise InputError("The file's own hierarchy is kept; choose another fit to add one.")
    hierarchy.hierarchy(space)
    return Part(space.cells)


def _selections(space: Space) -> Part:
    found = {"selected": selection_of(space), "selected_against": against_of(space)}
    return Part(space.cells, {name: each.members for name, each in found.items() if each})


def _named(gene: str, table: pd.DataFrame) -> dict[str, Array]:
    return {f"{gene}_{name}": column.to_numpy() for name, column in table.items()}


# Those that start the jobs of other lanes come early, so that the lanes work side by side.
PARTS: dict[str, Callable[[Space], Part]] = {
    "integration": _integration,
    "map": _map,
    "hierarchy": _hierarchy,
    "pca": _pcs,
    "smoothing": _smoothed,
    "residuals": _residuals,
    "kbet": _kbet,
    "difference": _difference,
    "selection": _selections,
}
