"""Where the cells of a space are drawn."""

from dataclasses import dataclass

import numpy as np

from cellhood.analysis.arrays import Floats, fingerprint
from cellhood.analysis.explorer import choices, hierarchy, workers
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import STORED
from cellhood.analysis.layouts.result import Layout
from cellhood.analysis.neighbours.table import N_PCS


@dataclass(frozen=True)
class Map:
    key: str
    name: str
    positions: Floats
    stands_in: bool = False  # for a map that is still being computed
    n_unplaced: int = 0


def map_of(space: Space) -> Map:
    """The first two components stand in for a computed map until it is ready."""
    wanted = space.state.map
    if wanted.startswith(STORED):
        name = wanted.removeprefix(STORED)
        key = fingerprint(space.dataset.embedding_keys[name], space.subset.key)

        def stored() -> Map:
            positions = space.dataset.embeddings[name][space.cells, :2]
            return Map(key, f"{name}, stored", positions, n_unplaced=int((~np.isfinite(positions)).any(axis=1).sum()))

        return space.remember(("map", key, name), stored)
    # Not the chosen number of dimensions, so that the map holds still while that slider moves.
    points = space.points(n_dimensions=N_PCS)
    if wanted == choices.UMAP:
        function = "preprocessing.umap_layout:umap_layout"
        job = space.job("Computing the UMAP", function, Layout, points.key, lambda: (points.scores,), workers.MAP)
        if layout := space.meanwhile(lambda: space.result(job)):
            return Map(job.key, "UMAP", layout.positions)
    elif wanted != choices.PCS and (drawn := space.meanwhile(lambda: hierarchy.graph_layout(space, wanted))):
        return Map(drawn[0], choices.GRAPH_LAYOUTS[wanted], drawn[1].positions)
    name = "PC 1 and 2" if space.name == choices.PCS else "Dimensions 1 and 2"
    return Map(points.key, name, points.scores[:, :2], wanted != choices.PCS)
