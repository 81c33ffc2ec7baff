"""The selection's panel, and the Markers tab."""

import numpy as np

from cellhood.analysis.explorer import markers, smoothing
from cellhood.analysis.explorer.selection import Selection, against_of, name_of, selection_of
from cellhood.analysis.explorer.space import PENDING, Space
from cellhood.analysis.jobs.job import Status
from cellhood.components import markers as marker_scenes
from cellhood.components import selection as panels
from cellhood.components.colouring import column_layer
from cellhood.components.scene import Properties, Scene
from cellhood.components.smooth.maps import raw_layer
from cellhood.components.wording import counted

# Beyond this many counts, sorting them takes seconds and memory, so it waits until the Markers tab is opened.
_MOST_ENTRIES_UNASKED = 60_000_000


def show_markers(space: Space) -> Scene:
    selection, column = selection_of(space), next(iter(markers.make_up_columns(space)), None)
    if selection is None:
        return marker_scenes.without_selection(
            column_layer(column) if column else raw_layer(smoothing.expression(space))
        )
    found = markers.markers(space, selection)
    dots = markers.dots(space, selection, list(found.index[: marker_scenes.N_DOTTED]), column)
    return marker_scenes.scene(found, dots, raw_layer(smoothing.expression(space)), bool(space.state.against))


def panel_parts(space: Space, selection: Selection | None) -> tuple[Properties, list[Status]]:
    """With the jobs that the panel waits for. They get no card, which would move the maps under the lasso."""
    state, dataset, explorer = space.state, space.dataset, space.explorer
    top = []
    awaited: list[Status] = []
    if selection and dataset.has_counts and state.view != "data":
        quiet = space.variant()
        quiet.awaited = awaited
        is_quick = dataset.matrix.nnz <= _MOST_ENTRIES_UNASKED
        found = (
            quiet.attempt(lambda: markers.markers(quiet, selection))
            if is_quick
            else "With this many cells they take a moment."
        )
        top = panels.top_markers("Finding them…" if found is PENDING else found, bool(state.against))
    own = [name for name, found in dataset.annotations.items() if found.author == explorer.author]
    steps = [
        name_of(word, dataset) or counted(int(np.count_nonzero(explorer.cells_named(word))), "selected cell")
        for word in state.within
    ]
    parts = panels.panel(selection, against_of(space), space.n_cells, markers.make_up_columns(space)) | {
        "top-markers": {"children": top},
        "own-columns": {"children": panels.own_columns(own, space.asked)},
        "crumbs": {"children": panels.breadcrumb(steps, state)},
    }
    return parts, awaited
