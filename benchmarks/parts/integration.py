"""Anchor integration.

Two conditions. cellhood's time always runs from the counts; Seurat's is shown from the counts and for `IntegrateLayers`
alone. R has nothing to compile, so Seurat runs once, and cellhood is shown both cold and warm. The check correlates the
distances between 1,000 cells with those in Seurat's result, which must be closer than for the uncorrected PCs.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

import cellhood as ch
from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench, Timings, compared, every_step
from benchmarks.harness.child import Step, Steps, gathered, timed
from benchmarks.harness.environments import SEURAT
from benchmarks.harness.inputs import N_PCS, Cells, unseen
from benchmarks.harness.processes import ROOT
from benchmarks.harness.results import Check, Row, Timing

_LEAST_CORRELATION, _SAMPLE = 0.9, 1000


def own(counts: str, runs: int) -> Steps:
    def once(run: int) -> Steps:
        adata = unseen(counts, run)
        step = timed(lambda: ch.integrate(adata, "condition"), 1)
        return {"anchors": step | {"points": adata.obsm["X_anchors"][:, :N_PCS]}}

    return gathered([once(run) for run in range(runs)])


def same_distances(uncorrected: np.ndarray, ours: Step, theirs: Step) -> Check:
    cells = np.random.default_rng(0).permutation(len(uncorrected))[:_SAMPLE]
    after, before = np.corrcoef([pdist(points[cells]) for points in (theirs["points"], ours["points"], uncorrected)])[
        0, 1:
    ]
    return Check(f"r = {after:.3f}; uncorrected {before:.3f}", after >= max(before, _LEAST_CORRELATION))


def _seurat(bench: Bench, cells: Cells) -> Timings:
    if bench.is_large(cells):
        return every_step(Timing.not_run("too slow at this size"))
    if obstacle := bench.obstacle(SEURAT):
        return every_step(obstacle)
    script, out = ROOT / "benchmarks" / "peers" / "integrate.R", bench.folder()
    outcome = bench.run([bench.peers.program(SEURAT, "Rscript"), script, bench.derived(cells, inputs.for_seurat), out])
    if outcome.problem:
        return every_step(outcome)
    answer, times = {"points": np.loadtxt(out / "points.txt")}, np.loadtxt(out / "seconds.txt").tolist()
    return {
        step: Timing([time], outcome.peak_bytes, "", answer) for step, time in zip(("all", "alone"), times, strict=True)
    }


def rows(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    for cells in bench.usual(plan.medium, needs="condition"):
        ours, theirs = (
            bench.measure(own, counts=bench.counts(cells), runs=1 + plan.runs)["anchors"],
            _seurat(bench, cells),
        )
        uncorrected = np.load(bench.derived(cells, inputs.components))["points"]
        check = compared(partial(same_distances, uncorrected), ours, theirs["all"])
        faster = 10 if bench.is_medium(cells) else None
        yield Row(f"{cells}, warm", ours.warm, "Seurat, `IntegrateLayers` alone", theirs["alone"], faster, check=check)
        yield Row(f"{cells}, cold", ours.cold, "Seurat, from the counts", theirs["all"], check=check)
