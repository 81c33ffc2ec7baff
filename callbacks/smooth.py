"""The Smooth view."""

from dataclasses import replace

from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.analysis.smoothing.smoothers import reach
from cellhood.components import smooth
from cellhood.components.scene import Scene


def show(state: ViewState, space: Space) -> Scene:
    counts = space.gene_counts(state.gene)
    # The plain tricube has no k of its own; on the page the slider sets its width.
    n_others, notes = space.within_reach(reach(state.method, state.k, state.k if state.method == "tricube" else None))
    smoothed = space.smoother(state.method, n_others)(counts)
    column = space.dataset.columns[state.colour].of(space.cells) if state.colour else None
    return replace(
        smooth.scene(state.gene, counts, space.totals, smoothed, state.method, n_others, column), notes=notes
    )
