"""A view state as the parts of the page, whether its result is there, on its way or impossible."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.space import Map, Space
from cellhood.analysis.explorer.state import View, ViewState
from cellhood.analysis.jobs.job import NotReadyError, Status
from cellhood.callbacks import batch, hierarchy, residuals, smooth
from cellhood.components.colouring import by_value, column_layer
from cellhood.components.controls import control_values
from cellhood.components.parts import Parts, scene_parts
from cellhood.components.scene import Layer, Scene
from cellhood.components.selection import Selection, selection_panel
from cellhood.components.smooth import raw_layer
from cellhood.components.status import status_parts
from cellhood.components.wording import counted

VIEWS: dict[View, Callable[[ViewState, Space], Scene]] = {
    "smooth": smooth.show,
    "residuals": residuals.show,
    "batch": batch.show,
    "hierarchy": hierarchy.show,
}


@dataclass(frozen=True)
class Picture:
    parts: Parts
    job: Status | None = None  # what the view waits for
    map_job: Status | None = None  # what only its map waits for


def picture(state: ViewState, space: Space, has_picture: bool) -> Picture:
    """While a job runs, a page keeps the picture that it has; one with none gets whatever can be drawn already."""
    job, problem, drawn = None, "", {}
    cell_map: Map | None = None
    try:
        # The result first: its jobs matter more than the map's.
        scene, selection = VIEWS[state.view](state, space), _selection(state, space)
        cell_map = space.map()
        drawn = _drawn(state, space, replace(scene, notes=scene.notes + space.describe()), cell_map, selection)
        space.prefetch()
    except NotReadyError as error:
        job = error.status
    except InputError as error:
        problem = str(error)
    if problem or (job and (job.state == "failed" or not has_picture)):
        with suppress(NotReadyError, InputError):
            cell_map = space.map()
        drawn = _drawn(state, space, Scene(layers=[_stand_in(state, space)] if cell_map else []), cell_map, None, True)

    map_job = cell_map.awaited if cell_map else None
    filled_in = state.but(map=space.map_name, space=space.space_name, batch=space.batch_name)
    parts: Parts = {
        **control_values(filled_in),
        **drawn,
        "problem": {"hidden": not problem, "children": problem},
        **status_parts("job", job),
        **status_parts("map-job", map_job, f"Showing {cell_map.name} instead." if cell_map else ""),
    }
    return Picture(parts, job, map_job)


def _drawn(
    state: ViewState,
    space: Space,
    scene: Scene,
    cell_map: Map | None,
    selection: Selection | None,
    stands_in: bool = False,
) -> Parts:
    notes = scene.notes + space.dataset.notes
    if cell_map and (unplaced := int((~np.isfinite(cell_map.positions).all(axis=1)).sum())):
        notes.append(f"This map has no place for {counted(unplaced, 'cell')}.")
    arrangement = state.view if not stands_in else "stand-in" if cell_map else "empty"
    lit = selection.members if selection else None
    return {
        **scene_parts(replace(scene, notes=notes), arrangement, cell_map, lit, state.order == "high"),
        **scene.controls,
        "selection": {"children": selection_panel(selection, space.n_cells, space.summary_columns())},
    }


def _selection(state: ViewState, space: Space) -> Selection | None:
    if group := state.selected_group:
        tree = space.tree()
        members = tree.members(*group) if tree.has(*group) else np.zeros(space.n_cells, bool)
        return Selection(f"Group {state.select}", members)
    if state.select:
        column, code = space.dataset.groups_by_token[state.select]
        return Selection(column.labels[code], column.codes[space.cells] == code)
    return None


def _stand_in(state: ViewState, space: Space) -> Layer:
    """A colouring that needs no neighbours."""
    if state.view == "smooth" and state.colour:
        return column_layer(space.dataset.columns[state.colour].of(space.cells))
    if space.annotation and (state.view in ("batch", "hierarchy") or not space.dataset.has_counts):
        return column_layer(space.annotation)
    if space.dataset.has_counts:
        return raw_layer(state.gene, space.gene_counts(state.gene), space.totals)
    return Layer("Cells", by_value(np.ones(space.n_cells), 0, 2, ""))
