"""The Residuals view."""

from dataclasses import replace

from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.components import residuals
from cellhood.components.scene import Scene


def show(state: ViewState, space: Space) -> Scene:
    k, notes = space.within_reach(state.k)
    scene = residuals.scene(state.gene, space.residuals(state.gene, k, state.dispersion), state.measure, k)
    return replace(scene, notes=scene.notes + notes)
