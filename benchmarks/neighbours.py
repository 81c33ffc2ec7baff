"""Where the approximate neighbour search overtakes the exact one, which sets EXACT_LIMIT.

uv run python benchmarks/neighbours.py [CELLS...]
"""

import sys
import time

import numpy as np
from kbet import resampled, simulated
from report import heading, row

from cellhood.analysis.neighbours.exact import exact_neighbours
from cellhood.analysis.neighbours.search import approximate_neighbours

WIDTH = 60


def main(sizes: list[int]) -> None:
    cells = simulated(14_000)
    searches = {"Exact": exact_neighbours, "pynndescent": approximate_neighbours}
    for search in searches.values():
        search(resampled(*cells, 40_000)[0], WIDTH)
    heading()
    for size in sizes:
        points, found = resampled(*cells, size)[0], []
        for name, search in searches.items():
            start = time.perf_counter()
            found.append(search(points, WIDTH).indices[:2000])
            elapsed = time.perf_counter() - start
            recall = np.mean([np.isin(ours, true).mean() for ours, true in zip(found[-1], found[0], strict=True)])
            row(f"{name}, {size:,} cells (recall {recall:.3f})", [elapsed])


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 200_000, 300_000])
