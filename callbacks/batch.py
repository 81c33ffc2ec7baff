"""The tabs of the Batch view."""

from dataclasses import replace
from functools import partial

import numpy as np

from cellhood.analysis.batch.kbet import KbetResult, evaluate, rate_curve
from cellhood.analysis.explorer import batch
from cellhood.analysis.explorer.batch import Sample
from cellhood.analysis.explorer.space import Space
from cellhood.components.batch import clusters, components, spaces, summary, test
from cellhood.components.control_values import count_stepper
from cellhood.components.scene import Properties, Scene


def show_test(space: Space) -> Scene:
    state, tested = space.state, batch.sample(space)
    result = batch.kbet(space, tested)
    drawn = test.scene(tested, result, rate_curve(batch.mixing(space, tested, tested.grid), alpha=state.alpha))
    if (cell := space.clicked_cell) is not None:
        rows = np.flatnonzero(tested.cells == cell)
        drawn = test.with_cell(drawn, tested, cell, result.neighbourhood(int(rows[0])) if len(rows) else None)
    return _finish(drawn, space, tested, _test_controls(space, tested, result))


def show_summary(space: Space) -> Scene:
    tested = batch.sample(space)
    result = batch.kbet_with_extra_tests(space, tested)
    return _finish(summary.scene(tested, result), space, tested, _test_controls(space, tested, result))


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
    k = batch.shared_k(space, tested)

    def scored(name: str, title: str) -> spaces.Scored:
        scores = batch.space_scores(space, tested, name, k)
        return spaces.Scored(name, title, scores, evaluate(scores, **batch.test_options(space)).rejection_rate)

    first, *others = batch.spaces_to_compare(space, tested).items()
    rows = [scored(*first)]
    for name, title in others:
        row = space.attempt(partial(scored, name, title))
        rows.append(spaces.Scored(name, title, problem=row) if isinstance(row, str) else row)
    controls = count_stepper("batch_k", tested.grid, k, state.batch_k) | test.sample_controls(tested, state)
    return replace(spaces.scene(tested, rows, k, state.cluster), controls=controls).noting(*_weighting_note(space))


def _test_controls(space: Space, tested: Sample, result: KbetResult) -> Properties:
    size = count_stepper("batch_k", tested.grid, result.params.k, space.state.batch_k)
    return size | test.test_size_control(space.state, result.params.test_size, len(result.tested))


def _finish(drawn: Scene, space: Space, tested: Sample, controls: Properties) -> Scene:
    drawn = replace(drawn, controls=controls | test.sample_controls(tested, space.state))
    return drawn.noting(*space.describe(space.points(), exact=True), *_weighting_note(space))


def _weighting_note(space: Space) -> list[str]:
    return ["Its dimensions were given equal weight by an SVD."] * (space.state.weighting == "svd")
