"""scib-metrics' kBET, with its own approximate search on every core."""

from functools import partial

import numpy as np

from benchmarks.harness.child import Step, Steps, timed


def kbet(components: str, k: int, curve: list[int], runs: int) -> Steps:
    given = np.load(components)
    points, batch = given["points"], given["batch"]

    def rates(sizes: list[int]) -> Step:
        import scib_metrics
        from scib_metrics.nearest_neighbors import NeighborsResults, pynndescent

        found = pynndescent(points, max(sizes), n_jobs=-1)
        tables = (NeighborsResults(found.indices[:, :size], found.distances[:, :size]) for size in sizes)
        return {"rates": [1 - float(scib_metrics.kbet(table, batch)[0]) for table in tables]}

    steps = {"one": timed(partial(rates, [k]), runs)}
    if curve:
        steps["curve"] = timed(partial(rates, curve), runs)
        # The curve has compiled the test for each k, so this one run is warm.
        steps["each"] = timed(lambda: {"rates": [rates([size])["rates"][0] for size in curve]}, 1)
    return steps
