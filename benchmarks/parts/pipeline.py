"""Counts to UMAP.

From counts in memory through 2,000 variable genes, 50 PCs and 30 neighbours. scanpy searches with scikit-learn, since
its default search fails with this pynndescent. brisc is shown with its repeatable UMAP, and with `hogwild=True`, which
uses every core but differs from run to run; cellhood's is repeatable. The packages normalise differently, so the checks
are loose: the share of the variance of cellhood's first 5 PCs that the peer's PCs explain, and each map's
trustworthiness against its own PCs, from 0 to 1.
"""

import time
from collections.abc import Iterator

import numpy as np

import cellhood as ch
from benchmarks.harness.bench import Bench, Timings, compared
from benchmarks.harness.child import Step, Steps, gathered
from benchmarks.harness.environments import PIPELINES
from benchmarks.harness.inputs import N_PCS, Cells, unseen
from benchmarks.harness.results import Check, Row
from benchmarks.peers import pipelines
from benchmarks.peers.pipelines import since

_LEAST_EXPLAINED, _TRUST_MARGIN, _SAMPLE = 0.5, 0.05, 2000


def own(counts: str, runs: int, step: str) -> Steps:
    def once(run: int) -> Steps:
        adata = unseen(counts, run)
        start = time.perf_counter()
        ch.prepare(adata, umap=step == "umap")
        answer = {"positions": adata.obsm["X_umap"]} if step == "umap" else {"near": ch.neighbourhoods(adata, k=31)}
        return {step: since(start, points=adata.obsm["X_pca"][:, :N_PCS], **answer)}

    return gathered([once(run) for run in range(runs)])


def same_space(ours: Step, theirs: Step) -> Check:
    first, other = (points - points.mean(axis=0) for points in (ours["points"][:, :5], theirs["points"]))
    explained = 1 - np.linalg.lstsq(other, first)[1].sum() / (first**2).sum()
    return Check(f"{explained:.1%} explained", explained >= _LEAST_EXPLAINED)


def as_faithful(*answers: Step) -> Check:
    from sklearn.manifold import trustworthiness

    cells = np.random.default_rng(0).permutation(len(answers[0]["points"]))[:_SAMPLE]
    ours, theirs = (trustworthiness(a["points"][cells], a["positions"][cells], n_neighbors=15) for a in answers)
    return Check(f"trustworthiness {ours:.3f}, the peer's {theirs:.3f}", ours >= theirs - _TRUST_MARGIN)


def _measured(bench: Bench, cells: Cells, runs: int) -> tuple[Timings, dict[str, Timings]]:
    given = {"counts": bench.counts(cells), "runs": runs}
    ours = {step: bench.measure(own, **given, step=step)[step] for step in ("neighbours", "umap")}
    brisc = bench.measure(pipelines.brisc, PIPELINES, **given)
    scanpy = bench.measure(pipelines.scanpy, PIPELINES, **given)
    return ours, {"brisc": brisc, "scanpy": scanpy}


def rows(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    tuned = bench.usual(plan.medium, plan.large)
    # The first input may have to compile, so it gets no cold rows.
    ordered = sorted([*tuned, *bench.untuned("deep", "continuum")], key=lambda cells: cells.n_cells)
    for cells in ordered:
        has_targets = bench.is_medium(cells)
        warm_runs = plan.runs if plan.is_thorough else 2 if has_targets and cells in tuned else 1
        ours, peers = _measured(bench, cells, 1 if bench.is_large(cells) else 1 + warm_runs)
        for step, peer, its_step, faster in (
            ("neighbours", "brisc", "neighbours", 1),
            ("neighbours", "scanpy", "neighbours", None),
            ("umap", "brisc", "umap", 2),
            ("umap", "brisc", "hogwild", 2),
            ("umap", "scanpy", "umap", 5),
        ):
            mine, theirs = ours[step], peers[peer][its_step]
            what = f"To {'UMAP' if step == 'umap' else step}, {cells}"
            name = f"{peer}, hogwild" if its_step == "hogwild" else peer
            check = compared(as_faithful if step == "umap" else same_space, mine, theirs)
            if bench.is_large(cells) or (cells in tuned and cells != ordered[0] and its_step == "umap"):
                yield Row(f"{what}, cold", mine.cold, name, theirs.cold, check=check)
            if not bench.is_large(cells):
                yield Row(f"{what}, warm", mine.warm, name, theirs.warm, faster if has_targets else None, check=check)
