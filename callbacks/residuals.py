"""The tabs of the Residuals view."""

from dataclasses import replace

from cellhood.analysis.explorer import smoothing
from cellhood.analysis.explorer.selection import BRUSH_FIELDS, selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.smoothing.uniformity import calibrated_check, plain_check
from cellhood.components.control_values import dispersion_control
from cellhood.components.residuals import gene as gene_scenes
from cellhood.components.residuals import scan
from cellhood.components.scene import Scene


def show_gene(space: Space) -> Scene:
    state, (gene, whole) = space.state, smoothing.judged(space)
    points, (k, notes) = space.points(whole), space.within_reach(state.k)
    key, result = smoothing.residuals(space, gene, points, k)
    check = space.remember(
        (key, state.plots), lambda: (plain_check if state.plots == "plain" else calibrated_check)(result)
    )
    selection, brush = selection_of(space), space.asked.address(BRUSH_FIELDS)
    drawn = gene_scenes.scene(gene.name, result, check, state.measure, brush, selection.members if selection else None)
    drawn = replace(about_holdout(drawn, space, gene.name), controls=dispersion_control(state, result.dispersion))
    return drawn.noting(gene_scenes.model_note(result, state.model, k), *notes, *space.describe(points))


def show_scan(space: Space) -> Scene:
    state, points, (k, notes) = space.state, space.points(), space.within_reach(space.state.k)
    scanned, gene = smoothing.scan(space, k), smoothing.expression(space)
    layer = gene_scenes.layer(gene.name, smoothing.residuals(space, gene, points, k)[1], state.measure)
    return scan.scene(scanned, space.dataset.genes.labels, state, layer, space.n_cells).noting(
        *notes, *space.describe(points)
    )


def about_holdout(drawn: Scene, space: Space, gene: str) -> Scene:
    if space.state.holdout:
        return gene_scenes.offer_usual_neighbours(drawn)
    return gene_scenes.flag_double_dipping(drawn, gene) if smoothing.chooses_own_neighbours(space) else drawn
