"""A view state as the parts of the page, whether its result is there, on its way or impossible."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import hierarchy as fitted
from cellhood.analysis.explorer import smoothing
from cellhood.analysis.explorer.maps import Map, map_of
from cellhood.analysis.explorer.selection import Selection, selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.jobs.job import NotReadyError, Status
from cellhood.callbacks import batch, hierarchy, residuals, smooth
from cellhood.components.colouring import by_value, column_layer
from cellhood.components.control_values import control_values
from cellhood.components.genes import gene_strip
from cellhood.components.parts import Parts, scene_parts
from cellhood.components.scene import Layer, Scene
from cellhood.components.selection import selection_panel
from cellhood.components.smooth.maps import raw_layer
from cellhood.components.status import status_parts
from cellhood.components.tabs import ALL_TABS, tab_strip
from cellhood.components.wording import counted

SCENES: dict[str, Callable[[Space], Scene]] = {
    "maps": smooth.show_maps,
    "gallery": smooth.show_gallery,
    "tuning": smooth.show_tuning,
    "pair": smooth.show_pair,
    "conditions": smooth.show_conditions,
    "gene": residuals.show_gene,
    "scan": residuals.show_scan,
    "test": batch.show_test,
    "summary": batch.show_summary,
    "clusters": batch.show_clusters,
    "components": batch.show_components,
    "spaces": batch.show_spaces,
    "groups": hierarchy.show_groups,
    "uncertainty": hierarchy.show_uncertainty,
    "fits": hierarchy.show_fits,
}
_SUGGESTIONS = 7
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    parts: Parts
    job: Status | None = None  # what the scene waits for
    side_job: Status | None = None  # what it does without for now


def picture(space: Space, has_picture: bool) -> Picture:
    """While a job runs, a page keeps the picture that it has; one with none gets whatever can be drawn already."""
    job, problem, drawn, scene = None, "", {}, Scene()
    cell_map: Map | None = None
    try:
        # The result first: its jobs matter more than the map's.
        scene, selection = SCENES[space.state.tab](space), selection_of(space)
        cell_map = map_of(space) if scene.layers else None
        drawn = _drawn(space, scene, cell_map, selection)
        space.explorer.warm_up_rest()
        fitted.prefetch(space)
    except NotReadyError as error:
        job = error.status
    except InputError as error:
        problem = str(error)
    except Exception:
        _log.exception("Could not draw ?%s", space.asked.address())
        problem = "Something unexpected went wrong here; the terminal has the details, and other views may work."
    if problem or (job and (job.state == "failed" or not has_picture)):
        with suppress(NotReadyError, InputError):
            cell_map = map_of(space) if space.n_cells else None
        layers = [_stand_in(space)] if cell_map else []
        drawn = _drawn(space, Scene(layers=layers, stands_in=bool(layers)), cell_map, None)

    strip = scene.strip
    if ALL_TABS[space.state.tab].has_genes and space.dataset.has_counts:
        strip = gene_strip(space.state, [] if problem else smoothing.suggested_genes(space, _SUGGESTIONS))
    # A running job first, so that the page keeps asking.
    side_job = min(space.awaited, key=lambda status: status.state != "running", default=None)
    aside = f"Showing {cell_map.name} for now." if cell_map and cell_map.stands_in else ""
    parts: Parts = {
        **control_values(space, is_waiting=job is not None),
        **drawn,
        "tabs": {"children": tab_strip(space.state, space.dataset.has_counts)},
        "strip": {"children": strip},
        "problem": {"hidden": not problem, "children": problem},
        **status_parts("job", job),
        **status_parts("side-job", side_job, aside),
    }
    return Picture(parts, job, side_job)


def _drawn(space: Space, scene: Scene, cell_map: Map | None, selection: Selection | None) -> Parts:
    scene = scene.noting(*space.dataset.notes)
    if cell_map and (unplaced := int((~np.isfinite(cell_map.positions)).any(axis=1).sum())):
        scene = scene.noting(f"This map has no place for {counted(unplaced, 'cell')}.")
    if space.state.select and scene.sentence and not selection:
        scene = scene.noting(f"This hierarchy has no group {space.state.select}, so nothing is selected.")
    lit = selection.members if selection and scene.lights_selection else None
    return {
        **scene_parts(scene, cell_map, lit, space.state.order == "high"),
        "selection": {"children": selection_panel(selection, space.n_cells, space.summary_columns())},
    }


def _stand_in(space: Space) -> Layer:
    """A colouring that needs no neighbours."""
    state = space.state
    if state.tab == "maps" and state.colour:
        return column_layer(space.dataset.columns[state.colour].of(space.cells))
    if space.annotation and (state.view in ("batch", "hierarchy") or not space.dataset.has_counts):
        return column_layer(space.annotation)
    if space.dataset.has_counts:
        return raw_layer(smoothing.expression(space))
    return Layer("Cells", by_value(np.ones(space.n_cells), 0, 2, ""))
