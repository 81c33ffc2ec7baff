"""The tabs of the Hierarchy view."""

from dataclasses import replace
from functools import partial

import numpy as np

from cellhood.analysis.arrays import Mask
from cellhood.analysis.counts import LOG_UNIT, level
from cellhood.analysis.explorer import choices, hierarchy, smoothing
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.explorer.hierarchy import Hierarchy
from cellhood.analysis.explorer.selection import selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.hierarchy.tree import Tree, adjusted_rand
from cellhood.components.actions import link
from cellhood.components.hierarchy import fits, groups, paint, uncertainty
from cellhood.components.hierarchy.alluvial import alluvial, alluvial_numbers
from cellhood.components.scene import Scene


def show_groups(space: Space) -> Scene:
    state, whole = space.state, hierarchy.hierarchy(space)
    root = whole.tree.find(state.root)
    tree = whole.tree.branch(*root) if root else whole.tree
    within = whole.tree.members(*root) if root else np.ones(space.n_cells, bool)
    finest, coarsest = groups.shown_levels(tree, state.levels)
    painted, cells, selection = (
        _paint(space, tree, within, finest, coarsest),
        np.flatnonzero(within),
        selection_of(space),
    )
    compared = hierarchy.leiden(space) if state.compare == choices.LEIDEN else space.groupings.get(state.compare)
    levels, beside = range(coarsest, finest - 1, -1), compared and compared.of(cells)
    plot = alluvial(
        tree,
        levels,
        painted,
        beside,
        selection.members[within] if selection else None,
        space.annotation and space.annotation.of(cells),
    )
    drawn = groups.scene(
        whole, tree, (finest, coarsest), painted.layer, plot, partial(alluvial_numbers, tree, levels, beside)
    )
    if root:
        drawn = replace(drawn, focus=within, strip=groups.breadcrumb(whole.tree.path(*root)))
    if compared and (labelled := compared.codes[cells] >= 0).any():
        agreement = adjusted_rand(tree.labels[finest, labelled], compared.codes[cells][labelled])
        drawn = drawn.noting(
            f"Level {tree.numbers[finest]} and {compared.name} have an adjusted Rand index of {agreement:.2f}."
        )
    if state.shade == "stability":
        drawn = replace(drawn, layers=[groups.stability_layer(hierarchy.stability(space, whole))])
    if group := whole.tree.find(state.select):
        drawn = _with_group(drawn, space, whole, group)
    elif state.shade == "affinity":
        drawn = drawn.noting("Click a group to see each cell’s affinity to it.")
    if state.root and not root:
        drawn = drawn.noting(f"This hierarchy has no group {state.root} to drill into.")
    return drawn if whole.lengths is None else drawn.noting(*space.describe(space.points()))


def show_uncertainty(space: Space) -> Scene:
    whole = hierarchy.hierarchy(space)
    shown = groups.shown_level(whole.tree, space.state.level)
    stability = hierarchy.stability(space, whole)
    drawn = uncertainty.scene(whole, shown, stability, space.meanwhile(lambda: hierarchy.posterior(space, whole)))
    if space.state.rounds:
        drawn = replace(drawn, actions=[*drawn.actions, link("Back to the usual length", rounds="")])
    return drawn.noting(*space.describe(space.points()))


def show_fits(space: Space) -> Scene:
    tree, titles = hierarchy.hierarchy(space).tree, choices.fits(space.dataset)
    found = {name: space.attempt(partial(hierarchy.hierarchy, space, name)) for name in titles}
    layer = paint.by_family(tree, np.ones(space.n_cells, bool), *groups.shown_levels(tree, None)).layer
    return fits.scene(found, titles, space.state.fit, layer)


def _paint(space: Space, tree: Tree, within: Mask, finest: int, coarsest: int) -> paint.Paint:
    chosen = space.state.paint
    if not chosen:
        return paint.by_family(tree, within, finest, coarsest)
    if chosen == choices.THE_GENE:
        gene = smoothing.expression(space)
        return paint.by_mean(tree, within, finest, gene.name, level(gene.counts, gene.totals), LOG_UNIT)
    column = space.dataset.columns[chosen].of(space.cells)
    if isinstance(column, Groups):
        return paint.by_column(column, within)
    return paint.by_mean(tree, within, finest, column.name, column.values, column.name)


def _with_group(drawn: Scene, space: Space, whole: Hierarchy, group: tuple[int, int]) -> Scene:
    """The cells light up at once; the affinities, and the markers that they weight, follow."""
    name, affinities = space.state.select, space.attempt(lambda: hierarchy.affinity(space, whole))
    if isinstance(affinities, str):
        markers = f"Affinities: {affinities}"
    else:
        weights = affinities.of_group(*group)
        markers = space.attempt(lambda: hierarchy.markers(space, weights))
        if space.state.shade == "affinity":
            drawn = replace(drawn, layers=[groups.affinity_layer(name, weights)], lights_selection=False)
    can_drill = group[0] > 0 and name != space.state.root
    return groups.with_group(drawn, name, can_drill, markers, space.state.shade)
