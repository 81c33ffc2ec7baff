"""Time kBET on simulated cells, beside scib-metrics, and print a Markdown table.

    python benchmarks/kbet.py PYTHON_WITH_SCIB_METRICS

Run it on an idle machine. Every timing is warm and includes the neighbour search. scib-metrics runs in its own
interpreter, on the same arrays and all cores; its first run there spends a minute or two compiling.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

K = 50
CURVE = list(range(10, 160, 5))
MILLION = 1_000_000
# scib-metrics searches approximately, so a few neighbourhoods differ.
AGREEMENT = 0.01


def timed(work: Callable[[], Any], runs: int) -> dict[str, Any]:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    return {"seconds": seconds, "answer": answer}


def simulated(n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """30 PCs and two batches, close enough for the rates to stay below 1."""
    import cellhood as ch  # not at the top, since the peer's interpreter runs this file too

    adata = ch.simulate(n_cells, n_batches=2, batch_effect=0.05)
    ch.prepare(adata, umap=False)
    return adata.obsm["X_pca"][:, :30], adata.obs["batch"].cat.codes.to_numpy()


def resampled(points: np.ndarray, batch: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """More cells, with enough noise that a cell's copies are not its only neighbours."""
    random = np.random.default_rng(0)
    cells = random.integers(len(points), size=n_cells)
    return points[cells] + random.normal(0, points[:, -1].std(), (n_cells, points.shape[1])), batch[cells]


def peer(points: np.ndarray, batch: np.ndarray) -> dict[str, Any]:
    import scib_metrics
    from scib_metrics.nearest_neighbors import NeighborsResults, pynndescent

    def rates(points: np.ndarray, batch: np.ndarray, sizes: list[int]) -> list[float]:
        found = pynndescent(points, max(sizes), n_jobs=-1)
        tables = (NeighborsResults(found.indices[:, :k], found.distances[:, :k]) for k in sizes)
        return [1 - float(scib_metrics.kbet(table, batch)[0]) for table in tables]

    small, large = (points, batch), resampled(points, batch, 100_000)
    rates(*small, CURVE)
    return {
        "one": timed(partial(rates, *small, [K]), 5),
        "large": timed(partial(rates, *large, [K]), 3),
        "curve": timed(partial(rates, *small, CURVE), 3),
        "each": timed(lambda: [rates(*small, [k])[0] for k in CURVE], 1),
    }


def million(points: np.ndarray, batch: np.ndarray) -> dict[str, Any]:
    import cellhood as ch

    ch.kbet(points[:2000], batch[:2000])
    large = resampled(points, batch, MILLION)
    timing = timed(lambda: len(ch.kbet(*large).tested), 1)
    return {**timing, "peak": peak_bytes()}


def peak_bytes() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def elsewhere(python: str, part: str, points: np.ndarray, batch: np.ndarray) -> dict[str, Any]:
    """Run `peer` or `million` in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "cells.npz"
        np.savez(file, points=points, batch=batch)
        # Importing cellhood sets numba's cache folder, which the peer should not share.
        environment = {name: value for name, value in os.environ.items() if (part, name) != ("peer", "NUMBA_CACHE_DIR")}
        return json.loads(subprocess.check_output([python, __file__, "--part", part, file], env=environment))


def spread(timing: dict[str, Any]) -> str:
    seconds = np.array(timing["seconds"])
    values, unit = (seconds * 1000, "ms") if np.median(seconds) < 0.1 else (seconds, "s")
    runs = f"{values.min():.3g} to {values.max():.3g}, {len(values)} runs" if len(values) > 1 else "1 run"
    return f"{np.median(values):.3g} {unit} ({runs})"


def row(task: str, ours: dict[str, Any], target: str, met: bool, beside: str = "") -> None:
    print(f"| {task} | {spread(ours)} | {beside} | {target} | {'yes' if met else 'no'} |", flush=True)


def within(task: str, ours: dict[str, Any], limit: float) -> None:
    row(task, ours, f"under {limit:g} s", np.median(ours["seconds"]) < limit)


def against(task: str, ours: dict[str, Any], theirs: dict[str, Any], factor: int) -> float:
    """Print the row, and return the largest difference between the two rejection rates."""
    ratio = np.median(theirs["seconds"]) / np.median(ours["seconds"])
    row(task, ours, f"{factor}x as fast", ratio >= factor, f"{spread(theirs)}: {ratio:.1f}x")
    return float(np.abs(np.subtract(ours["answer"], theirs["answer"])).max())


def compare(peer_python: str) -> None:
    import cellhood as ch
    from cellhood.analysis.batch.kbet import evaluate, rate_curve

    def rates(points: np.ndarray, batch: np.ndarray, sizes: list[int]) -> list[float]:
        result = ch.kbet(points, batch, k=sizes, adapt=False)
        assert len(result.tested) == len(points), "scib-metrics tests every cell, so this must too"
        return result.curve["observed"].tolist()

    few, (points, batch) = simulated(2000), simulated(14_000)
    ch.kbet(*few)
    rates(*few, [K])
    print("| Simulated cells, 30 dimensions | cellhood: median (range) | scib-metrics | Target | Met |")
    print("|---|---|---|---|---|")
    within("Default call, 2,000 cells", timed(partial(ch.kbet, *few), 9), 0.15)
    default = timed(partial(ch.kbet, points, batch), 5)
    within("Default call, 14,000 cells", default, 2)
    mixing = default["answer"].mixing
    within("k slider: repeats and p-values, 14,000 cells", timed(lambda: evaluate(mixing, k=500).pvalues, 99), 0.01)
    move = timed(lambda: (evaluate(mixing, alpha=0.01).pvalues, rate_curve(mixing, alpha=0.01)), 99)
    within("alpha slider: also automatic k and the curve", move, 0.01)

    theirs, curve = elsewhere(peer_python, "peer", points, batch), timed(partial(rates, points, batch, CURVE), 5)
    large = timed(partial(rates, *resampled(points, batch, 100_000), [K]), 3)
    sizes = f"{len(CURVE)} values of k to {CURVE[-1]}, 14,000 cells"
    difference = max(
        against(f"k = {K}, 14,000 cells", timed(partial(rates, points, batch, [K]), 5), theirs["one"], 2),
        against(f"k = {K}, 100,000 cells", large, theirs["large"], 1),
        against(f"{sizes}; scib-metrics searches for each", curve, theirs["each"], 20),
        against(f"{sizes}; its widest search is cut by hand", curve, theirs["curve"], 20),
    )
    most = elsewhere(sys.executable, "million", points, batch)
    task = f"Default call, {MILLION:,} cells ({most['answer']:,} tested; peak {most['peak'] / 1e9:.2g} GB)"
    row(task, most, "under 120 s and 4 GB", most["seconds"][0] < 120 and most["peak"] < 4e9)
    print(f"\nThe rejection rates, {min(curve['answer']):.2f} to {max(curve['answer']):.2f} along the curve,", end=" ")
    print(f"differ from those of scib-metrics by at most {difference:.4f}.")
    if difference > AGREEMENT:
        sys.exit("The two packages disagree.")


def main() -> None:
    warnings.filterwarnings("ignore", "Tested a seeded sample|The smallest batch expects")
    if sys.argv[1:2] == ["--part"]:
        print(json.dumps({"peer": peer, "million": million}[sys.argv[2]](**np.load(sys.argv[3]))))
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="an interpreter that has scib-metrics")
    compare(parser.parse_args().python)


if __name__ == "__main__":
    main()
