"""Exact and approximate neighbours.

Where the approximate search overtakes the exact one, for 60 neighbours in 30 dimensions, warm. pynndescent gets one
thread, as in cellhood, since its result depends on their number. The check is its recall on 2,000 cells.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench, compared
from benchmarks.harness.child import Step, Steps, timed
from benchmarks.harness.results import Check, Row
from benchmarks.parts.kbet import resampled

_WIDTH, _SAMPLE, _WARM_UP_CELLS, _LEAST_RECALL = 60, 2000, 40_000, 0.95


def own(components: str, n_cells: int, is_exact: bool) -> Steps:
    from cellhood.analysis.neighbours.exact import exact_neighbours
    from cellhood.analysis.neighbours.search import approximate_neighbours

    search, points = exact_neighbours if is_exact else approximate_neighbours, resampled(components, n_cells)[0]
    search(points[:_WARM_UP_CELLS], _WIDTH)
    return {"search": timed(lambda: {"near": search(points, _WIDTH).indices[:_SAMPLE]}, 1)}


def recall(exact: Step, approximate: Step) -> Check:
    share = np.mean(
        [np.isin(found, true).mean() for found, true in zip(approximate["near"], exact["near"], strict=True)]
    )
    return Check(f"recall {share:.3f}", share >= _LEAST_RECALL)


def rows(bench: Bench) -> Iterator[Row]:
    components = bench.derived(bench.untuned("mixed")[0], inputs.components)
    for n_cells in (2 * bench.plan.named, 3 * bench.plan.named):
        exact, approximate = (
            bench.measure(own, components=components, n_cells=n_cells, is_exact=is_exact)["search"]
            for is_exact in (True, False)
        )
        check = compared(recall, exact, approximate)
        yield Row(f"Exact search, {n_cells:,} simulated cells", exact, "pynndescent", approximate, check=check)
