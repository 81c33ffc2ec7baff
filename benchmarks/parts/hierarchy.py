"""The nested block model.

Warm, from the finished neighbour graph, with a new seed for each run. graph-tool's time is that of
`minimize_nested_blockmodel_dl` alone. The check is cellhood's median description length against graph-tool's, where
lower is better: as that call leaves it, and after 300 further greedy sweeps that are not timed.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

import cellhood as ch
from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench, compared
from benchmarks.harness.child import Step, Steps, timed
from benchmarks.harness.environments import GRAPH_TOOL
from benchmarks.harness.results import Check, Row, Timing
from benchmarks.peers import block_model
from benchmarks.peers.block_model import WARM_UP_CELLS

_ALLOWANCE_BELOW_CELLS, _ALLOWANCE = 1000, 0.001


def _fitted(matrix: sparse.csr_array, seeds: int) -> tuple[Step, list]:
    ch.fit_hierarchy(matrix[:WARM_UP_CELLS][:, :WARM_UP_CELLS])
    fits, seed = [], count()
    return timed(lambda: fits.append(ch.fit_hierarchy(matrix, seed=next(seed))), seeds), fits


def own_fits(graph: str, seeds: int) -> Steps:
    step, fits = _fitted(sparse.load_npz(graph), seeds)
    return {"fit": step | {"lengths": [fit.description_length for fit in fits], "n_cells": len(fits[0].levels)}}


def own_recovery(n_cells: int, sizes: list[int], chances: list[float], seeds: int) -> Steps:
    def is_alike(first: np.ndarray, second: np.ndarray) -> bool:
        return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))

    def has_every_level(found: np.ndarray) -> bool:
        # A further level may pair equal groups for a fraction of a nat, so only the finest must be the first.
        return is_alike(found[0], truth[0]) and all(any(is_alike(a, b) for a in found) for b in truth)

    truth = [np.arange(n_cells) // size for size in sizes]
    chance = np.select([np.equal.outer(level, level) for level in truth], chances)
    edges = np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1)
    step, fits = _fitted(sparse.csr_array(edges | edges.T), seeds)
    return {"fit": step | {"recovered": [has_every_level(fit.levels.to_numpy().T) for fit in fits]}}


def no_longer(ours: Step, theirs: Step) -> Check:
    length = np.median(ours["lengths"])
    gaps = [length / np.median(theirs[name]) - 1 for name in ("lengths", "refined") if len(theirs[name])]
    refined = f"{gaps[1]:+.2%} after its sweeps" if gaps[1:] else "its sweeps not run"
    allowed = _ALLOWANCE if ours["n_cells"] < _ALLOWANCE_BELOW_CELLS else 0
    return Check(f"{length:,.0f} nats: {gaps[0]:+.2%}, {refined}", max(gaps) <= allowed)


def all_recovered(ours: Step) -> Check:
    return Check(f"recovered by {ours['recovered'].sum()} of {len(ours['recovered'])} seeds", ours["recovered"].all())


def rows(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    for cells in [*bench.usual(plan.medium), *bench.untuned("continuum", size=plan.small)]:
        graph, is_small = bench.derived(cells, inputs.graph), cells.n_cells <= 3_500
        ours = bench.measure(own_fits, graph=graph, seeds=plan.runs)["fit"]
        effort = {"seeds": plan.runs if plan.is_thorough else 1, "refines": plan.is_thorough or is_small}
        if bench.is_large(cells):
            theirs = Timing.not_run("it would take hours")
        else:
            theirs = bench.measure(block_model.fits, GRAPH_TOOL, graph=graph, **effort)["fit"]
        faster = 40 if bench.is_medium(cells) else 20
        yield Row(f"Fit, {cells}", ours, "graph-tool", theirs, faster, check=compared(no_longer, ours, theirs))
    (cells,) = bench.blood(plan.named)
    ours = bench.measure(own_fits, graph=bench.derived(cells, inputs.graph), seeds=1)["fit"]
    yield Row(f"Fit, {cells}", ours, "graph-tool", Timing.not_run("it would take hours"), within=90, within_bytes=2e9)
    for what, sizes, chances in (
        ("A planted hierarchy of 24 groups in 4", [100, 600, 2400], [0.2, 0.02, 0.001]),
        ("A random graph, which has one group", [2400], [0.008]),
    ):
        ours = bench.measure(own_recovery, n_cells=2400, sizes=sizes, chances=chances, seeds=plan.runs)["fit"]
        yield Row(f"{what}, 2,400 simulated nodes", ours, check=compared(all_recovered, ours))
