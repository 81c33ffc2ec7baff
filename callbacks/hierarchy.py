"""The Hierarchy view."""

from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.components import hierarchy
from cellhood.components.scene import Scene


def show(state: ViewState, space: Space) -> Scene:
    tree = space.tree()
    selected = state.selected_group if state.selected_group and tree.has(*state.selected_group) else None
    return hierarchy.scene(tree, state.levels, selected, space.annotation)
