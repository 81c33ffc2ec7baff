"""The tabs of the Batch view."""

from dataclasses import replace
from functools import partial

import numpy as np

from cellhood.analysis.batch.kbet import evaluate, rate_curve
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import batch
from cellhood.analysis.explorer.batch import Sample
from cellhood.analysis.explorer.space import Space
from cellhood.components.batch import clusters, components, spaces, test
from cellhood.components.control_values import count_stepper
from cellhood.components.scene import Properties, Scene

_SHARED_K = 50


def show_test(space: Space) -> Scene:
    state, tested = space.state, batch.sample(space)
    result = batch.kbet(space, tested)
    drawn = test.scene(tested, result, rate_curve(batch.mixing(space, tested, tested.grid), alpha=state.alpha))
    if (cell := space.clicked_cell) is not None:
        rows = np.flatnonzero(tested.cells == cell)
        drawn = test.with_cell(drawn, tested, cell, result.neighbourhood(int(rows[0])) if len(rows) else None)
    controls = count_stepper("batch_k", tested.grid, result.params.k, state.batch_k)
    return _finish(
        drawn, space, tested, controls | test.test_size_control(state, result.params.test_size, len(result.tested))
    )


def show_clusters(space: Space) -> Scene:
    tested = batch.sample(space)
    found = batch.per_cluster(space, tested)
    largest = max(found.results.values(), key=lambda result: len(result.tested))
    controls = test.test_size_control(space.state, largest.params.test_size, len(largest.tested))
    return _finish(clusters.scene(tested, space.groupings[space.state.cluster], found), space, tested, controls)


def show_components(space: Space) -> Scene:
    tested = batch.sample(space)
    return _finish(components.scene(tested, *batch.components(space, tested)), space, tested, {})


def show_spaces(space: Space) -> Scene:
    """The first space is waited for, and the others join it as their jobs end."""
    space = space.variant(space="")
    state, tested = space.state, batch.sample(space)
    k = state.batch_k or min(_SHARED_K, tested.grid[-1])

    def scored(name: str, title: str) -> spaces.Scored:
        scores = batch.space_scores(space, tested, name, k)
        return spaces.Scored(name, title, scores, evaluate(scores, alpha=state.alpha).rejection_rate)

    first, *others = batch.spaces_to_compare(space, tested).items()
    rows = [scored(*first)]
    for name, title in others:
        try:
            rows.append(space.meanwhile(partial(scored, name, title)) or spaces.Scored(name, title))
        except InputError as error:
            rows.append(spaces.Scored(name, title, problem=str(error)))
    controls = count_stepper("batch_k", tested.grid, k, state.batch_k) | test.sample_controls(tested, state)
    return replace(spaces.scene(tested, rows, k, state.cluster), controls=controls)


def _finish(drawn: Scene, space: Space, tested: Sample, controls: Properties) -> Scene:
    drawn = replace(drawn, controls=controls | test.sample_controls(tested, space.state))
    return drawn.noting(*space.describe(space.points(), exact=True))
