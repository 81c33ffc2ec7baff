"""The Batch view."""

from dataclasses import replace

import numpy as np

from cellhood.analysis.batch.curve import size_grid
from cellhood.analysis.batch.kbet import evaluate
from cellhood.analysis.batch.labels import Batches
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.components import batch
from cellhood.components.controls import batch_k_control
from cellhood.components.scene import Scene


def show(state: ViewState, space: Space) -> Scene:
    if not space.batch_name:
        raise InputError(
            "No cell column looks like a batch with two or more groups among these cells; "
            "choose a batch column, or add one to the file."
        )
    column = space.dataset.groupings[space.batch_name].of(space.cells)
    labelled = np.flatnonzero(column.codes >= 0)
    batches = Batches.from_labels(column.codes[labelled])
    grid = size_grid(len(labelled), len(batches.names))
    sizes = grid if state.batch_k is None or state.batch_k in grid else (state.batch_k,)
    result = evaluate(space.mixing(labelled, batches.codes, sizes), k=state.batch_k, alpha=state.alpha)
    pvalues = np.full(space.n_cells, np.nan)
    pvalues[labelled] = result.pvalues
    automatic = state.batch_k is None
    scene = batch.scene(column, result, pvalues, automatic)
    return replace(scene, controls=batch_k_control(grid, result.params.k, automatic))
