"""A view state as the parts of the page, whether its result is there, on its way or impossible."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import hierarchy, smoothing
from cellhood.analysis.explorer.maps import Map, map_of
from cellhood.analysis.explorer.selection import Selection, selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.jobs.job import NotReadyError, Status
from cellhood.callbacks.scenes import scene_of
from cellhood.callbacks.selection import panel_parts
from cellhood.components import styling
from cellhood.components.colouring import by_value, column_layer
from cellhood.components.control_values import control_values
from cellhood.components.genes import gene_strip
from cellhood.components.layout import frame_parts
from cellhood.components.parts import Parts, scene_parts
from cellhood.components.scene import Layer, Scene
from cellhood.components.smooth.maps import raw_layer
from cellhood.components.status import status_parts
from cellhood.components.tabs import ALL_TABS, tab_strip
from cellhood.components.wording import counted

_SUGGESTIONS = 7
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    parts: Parts
    job: Status | None = None  # what the scene waits for
    side_jobs: list[Status] = field(default_factory=list)  # what it does without for now
    scene: Scene = field(default_factory=Scene)


def picture(space: Space, has_picture: bool) -> Picture:
    """While a job runs, a page keeps the picture that it has; one with none gets whatever can be drawn already."""
    job, problem, drawn, scene, suggested = None, "", {}, Scene(), []
    cell_map: Map | None = None
    selection: Selection | None = None
    has_genes = ALL_TABS[space.state.tab].has_genes and space.dataset.has_counts
    try:
        selection = selection_of(space)
        # The result before the map: its jobs matter more.
        scene = scene_of(space)
        cell_map = map_of(space) if scene.layers else None
        drawn = _drawn(space, scene, cell_map, selection)
        space.explorer.warm_up_rest()
        hierarchy.prefetch(space)
    except NotReadyError as error:
        job = error.status
    except InputError as error:
        problem = str(error)
    except Exception:
        _log.exception("Could not draw ?%s", space.asked.address())
        problem = "Something unexpected went wrong here; the terminal has the details, and other views may work."
    if problem or (job and (job.state == "failed" or not has_picture)):
        with suppress(NotReadyError, InputError):
            if space.n_cells and space.state.view != "data":
                cell_map = space.meanwhile(lambda: map_of(space)) if problem else map_of(space)
        layers = [_stand_in(space)] if cell_map else []
        drawn = _drawn(space, Scene(layers=layers, stands_in=bool(layers)), cell_map, selection)
    with suppress(NotReadyError, InputError):
        suggested = smoothing.suggested_genes(space, _SUGGESTIONS) if has_genes else []

    panel, unannounced = panel_parts(space, selection)
    # A running job first, so that the page keeps asking.
    side_job = min(space.awaited, key=lambda status: status.state != "running", default=None)
    aside = f"Showing {cell_map.name} for now." if cell_map and cell_map.stands_in else ""
    parts: Parts = {
        **frame_parts(space.dataset, space.state),
        **control_values(space, is_waiting=job is not None),
        **drawn,
        **panel,
        "tabs": {"children": tab_strip(space.state, space.dataset.has_counts)},
        "strip": {"children": gene_strip(space.state, suggested) if has_genes else scene.strip},
        "problem": {"hidden": not problem, "children": problem},
        **status_parts("job", job),
        **status_parts("side-job", side_job, aside),
    }
    return Picture(parts, job, [*space.awaited, *unannounced], scene)


def _drawn(space: Space, scene: Scene, cell_map: Map | None, selection: Selection | None) -> Parts:
    scene = scene.noting(*([] if space.state.view == "data" else space.data_notes()))
    if cell_map and cell_map.n_unplaced:
        scene = scene.noting(f"This map has no place for {counted(cell_map.n_unplaced, 'cell')}.")
    if space.state.select and scene.sentence and not selection:
        scene = scene.noting(f"This hierarchy has no group {space.state.select}, so nothing is selected.")
    lit = selection.members if selection and scene.lights_selection else None
    return scene_parts(scene, cell_map, lit, _style(space, cell_map))


def _style(space: Space, cell_map: Map | None) -> dict[str, Any]:
    state, labels = space.state, []
    if cell_map and state.labels:
        key = ("labels", cell_map.key, state.labels, space.dataset.columns_key)
        labels = space.remember(key, lambda: styling.labels(cell_map.positions, space.groupings[state.labels]))
    return {"highOnTop": state.order == "high", "size": state.size, "labels": labels}


def _stand_in(space: Space) -> Layer:
    """A colouring that needs no neighbours."""
    state = space.state
    if state.tab == "maps" and state.colour:
        return column_layer(space.dataset.columns[state.colour].of(space.cells))
    if space.annotation and (state.view in ("batch", "hierarchy") or not space.dataset.has_counts):
        return column_layer(space.annotation)
    if space.dataset.has_counts:
        return raw_layer(smoothing.where_measured(space))
    return Layer("Cells", by_value(np.ones(space.n_cells), 0, 2, ""))
