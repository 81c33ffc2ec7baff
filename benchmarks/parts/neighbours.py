"""Approximate neighbours.

Beyond 200,000 cells each cell is compared only with the cells around it. This is for 60 neighbours in 30 dimensions,
warm, among resampled cells with added noise. The check is the share that it finds of 2,000 cells' exact neighbours.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench, compared
from benchmarks.harness.child import Step, Steps, timed
from benchmarks.harness.results import Check, Row
from benchmarks.parts.kbet import resampled

_WIDTH, _SAMPLE, _LEAST_RECALL = 60, 2000, 0.95


def own(components: str, n_cells: int) -> Steps:
    from cellhood.analysis.neighbours.search import find_neighbours, nearest_among

    points = resampled(components, n_cells)[0]
    exact = nearest_among(points[:_SAMPLE], points, _WIDTH + 1).indices[:, 1:]
    step = timed(lambda: {"found": find_neighbours(points, _WIDTH).indices[:_SAMPLE]}, 1)
    return {"search": step | {"exact": exact}}


def recall(search: Step) -> Check:
    share = np.mean([np.isin(*pair).mean() for pair in zip(search["found"], search["exact"], strict=True)])
    return Check(f"recall {share:.4f}", share >= _LEAST_RECALL)


def rows(bench: Bench) -> Iterator[Row]:
    components, n_cells = bench.derived(bench.untuned("mixed")[0], inputs.components), 4 * bench.plan.named
    search = bench.measure(own, components=components, n_cells=n_cells)["search"]
    yield Row(f"{n_cells:,} simulated cells", search, check=compared(recall, search))
