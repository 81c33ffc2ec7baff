"""The tabs of the Smooth view."""

from dataclasses import replace
from typing import get_args

import numpy as np

from cellhood.analysis.conditions.pooled import donor_levels
from cellhood.analysis.counts import log_normalise
from cellhood.analysis.explorer import conditions, smoothing
from cellhood.analysis.explorer.selection import selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.smoothing.smoothers import Method
from cellhood.callbacks.residuals import about_holdout
from cellhood.components.actions import link
from cellhood.components.controls import control_id
from cellhood.components.scene import Scene
from cellhood.components.smooth import conditions as condition_scenes
from cellhood.components.smooth import maps, pair, tuning
from cellhood.components.wording import percent


def show_maps(space: Space) -> Scene:
    state, dataset = space.state, space.dataset
    column = dataset.columns[state.colour].of(space.cells) if state.colour else None
    if not dataset.has_counts:
        name, values = smoothing.stored_values(space)
        smoother, few = smoothing.smoother(space, "mean_of_logs")
        return maps.without_counts(name, values, smoother.mean(values), column).noting(
            *few, *space.describe(space.points())
        )
    gene = smoothing.expression(space, thin=state.thin)
    methods: list[Method] = [method for method in get_args(Method) if method in state.beside and method != state.method]
    smoothers, notes = zip(*(smoothing.smoother(space, method) for method in [*methods, state.method]), strict=True)
    truth = None
    if "truth" in state.beside:
        true = log_normalise(dataset.true_rates(dataset.positions(state.gene))[space.cells])
        errors = {
            name: smoothing.smoother(space, name)[0](gene.counts, gene.totals) - true for name in get_args(Method)
        }
        truth = maps.Truth(true, errors)
    drawn = maps.scene(gene, list(smoothers), column, truth, space.clicked_cell)
    if dataset.has_truth and not truth:
        drawn = replace(drawn, actions=[*drawn.actions, link("Show the simulated truth", beside=[*methods, "truth"])])
    return _with_origin(drawn.noting(*dict.fromkeys(note for each in notes for note in each)), space)


def show_gallery(space: Space) -> Scene:
    genes = [smoothing.expression(space, (name,), thin=space.state.thin) for name in smoothing.gallery_genes(space)]
    smoother, notes = smoothing.smoother(space, space.state.method)
    return _with_origin(maps.gallery(genes, smoother, bool(space.state.pins)).noting(*notes), space)


def show_tuning(space: Space) -> Scene:
    gene, whole = smoothing.judged(space, thin=space.state.thin)
    points, (k, notes) = space.points(whole), space.within_reach(space.state.k)
    curves = smoothing.scores_by_k(space, gene, points, k), smoothing.scores_by_pcs(space, gene, whole, k)
    drawn = about_holdout(tuning.scene(gene, *curves), space, gene.name)
    return drawn.noting(*notes, *_gene_notes(space), *space.describe(points))


def show_pair(space: Space) -> Scene:
    versus, selection, notes = (
        smoothing.versus(space),
        selection_of(space),
        smoothing.smoother(space, space.state.method)[1],
    )
    selected = selection.members if selection else None
    drawn = pair.scene(smoothing.expression(space).name, versus, smoothing.correlation(space), selected)
    return _with_origin(replace(drawn, controls={control_id("versus"): {"value": versus}}).noting(*notes), space)


def show_conditions(space: Space) -> Scene:
    state, gene = space.state, smoothing.expression(space)
    labels = conditions.side_labels(space)
    sides, selection = conditions.sides(space, labels), selection_of(space)
    among = selection.members if selection else np.ones(space.n_cells, bool)
    donors = space.groupings.get(state.donor)
    found = condition_scenes.Comparison(
        gene=gene,
        names=(state.reference, state.treated),
        levels=sides.levels(gene.counts, gene.totals, state.k),
        noise_floor=sides.noise_floor(gene.counts, gene.totals, state.k),
        among="the selection" if selection else "all cells",
        by_gene=conditions.levels_of_all_genes(space, labels, among) if len(np.unique(labels[among])) == 2 else None,
        by_donor=(
            donors,
            donor_levels(gene.counts, gene.totals, np.where(among, labels, -1), donors.codes, len(donors.labels)),
        )
        if donors
        else None,
    )
    drawn = condition_scenes.scene(found, space.dataset.genes.labels)
    if (cell := space.clicked_cell) is not None:
        drawn = condition_scenes.with_cell(drawn, found, cell, sides.neighbours(cell, state.k), space.annotation)
    if donors and donors.n_missing:
        drawn = drawn.noting(f"The donor plot leaves out {donors.n_missing:,} cells with no {donors.name}.")
    return drawn.noting(*space.describe(space.points(), exact=True))


def _with_origin(drawn: Scene, space: Space) -> Scene:
    return drawn.noting(*_gene_notes(space), *space.describe(space.points()))


def _gene_notes(space: Space) -> list[str]:
    state = space.state
    thinned = f"Thinned to {percent(state.thin)} of the counts; the neighbours still come from all of them."
    return [thinned] * (state.thin < 1) + [f"The score adds up the counts of {len(state.gene)} genes."] * (
        len(state.gene) > 1 and state.tab != "gallery"
    )
