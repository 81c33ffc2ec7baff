"""Preprocessing, integration and the work on one gene, on simulated cells, beside brisc, scanpy and Seurat.

uv run python benchmarks/smoothing.py [--python PYTHON_WITH_BRISC_AND_SCANPY] [--rscript RSCRIPT_WITH_SEURAT]
"""

import argparse
import json
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from anndata import AnnData
from report import heading, row, seconds
from scipy.io import mmwrite

import cellhood as ch
from cellhood.analysis.neighbours.search import find_neighbours

PEERS = Path(__file__).parent / "peers"
N_CELLS = N_GENES = 14_000
RUNS = 3


def on_fresh_copies(work: Callable[[AnnData], object], adata: AnnData) -> list[float]:
    """The library remembers its last result, so each run gets the cells in another order. The first warms up."""
    times = []
    for run in range(RUNS + 1):
        shuffled = adata[np.random.default_rng(run).permutation(adata.n_obs)].copy()
        start = time.perf_counter()
        work(shuffled)
        times.append(time.perf_counter() - start)
    return times[1:]


def to_neighbours(adata: AnnData) -> None:
    ch.prepare(adata, umap=False)
    find_neighbours(np.ascontiguousarray(adata.obsm["X_pca"][:, :30]), 30)


def pipelines(adata: AnnData, folder: Path, python: str | None) -> None:
    ours = {
        "neighbours": row("Counts to 30 neighbours", on_fresh_copies(to_neighbours, adata), "no slower than brisc"),
        "umap": row("Counts to UMAP", on_fresh_copies(ch.prepare, adata), "2× brisc, 5× scanpy"),
    }
    AnnData(adata.X, adata.obs[[]], adata.var[[]]).write_h5ad(folder / "counts.h5ad")
    for peer in ("brisc", "scanpy") if python else ():
        command = [python, PEERS / "pipelines.py", peer, folder / "counts.h5ad", str(RUNS)]
        runs = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1])
        for step, name in (("neighbours", "30 neighbours"), ("umap", "UMAP")):
            times = [run[step] for run in runs]
            row(f"{peer}, to {name} ({np.median(times) / ours[step]:.1f}× ours)", times)


def integration(adata: AnnData, folder: Path, rscript: str | None) -> None:
    integrate = partial(ch.integrate, batch="condition")
    ours = row("Anchor integration, from counts", on_fresh_copies(integrate, adata), "10× Seurat")
    if rscript:
        mmwrite(folder / "counts.mtx", adata.X.T)
        (folder / "condition.txt").write_text("\n".join(adata.obs["condition"]) + "\n")
        theirs = float(subprocess.check_output([rscript, PEERS / "integrate.R", folder], stderr=subprocess.DEVNULL))
        row(f"Seurat, IntegrateLayers alone ({theirs / ours:.1f}× ours)", [theirs])
    for n_cells in (N_CELLS // 2, N_CELLS):
        part = adata[:n_cells].copy()
        tracemalloc.start()
        integrate(part)
        print(
            f"| Peak memory of that, {n_cells:,} cells | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB | | linear |"
        )
        tracemalloc.stop()


def genes(adata: AnnData, scanned: list[str], before: list[float] | None) -> list[float]:
    work = {
        "Smoothing CD3D": (partial(ch.smooth, adata, "CD3D"), 30, "5 ms"),
        "Residuals of CD3D": (partial(ch.residuals, adata, "CD3D"), 15, "30 ms"),
        "Residuals of ACTB, which all cells have": (partial(ch.residuals, adata, "ACTB"), 15, "30 ms"),
        "Scan of the 2,000 variable genes": (partial(ch.scan, adata, scanned), 1, "10 s"),
    }
    medians = []
    for at, (name, (call, repeats, target)) in enumerate(work.items()):
        times = seconds(call, repeats)
        growth = f" ({np.median(times) / before[at]:.1f}×)" if before else ""
        medians.append(row(f"{name}, {adata.n_obs:,} cells{growth}", times, "12×" if before else target))
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python")
    parser.add_argument("--rscript")
    parser.add_argument("--parts", nargs="+", default=["pipelines", "integration", "genes", "large"])
    options = parser.parse_args()
    warnings.simplefilter("ignore", ch.DataWarning)
    adata = ch.simulate(N_CELLS, n_genes=N_GENES)
    heading()
    with tempfile.TemporaryDirectory() as folder:
        if "pipelines" in options.parts:
            pipelines(adata, Path(folder), options.python)
        if "integration" in options.parts:
            integration(adata, Path(folder), options.rscript)
    if "genes" in options.parts:
        ch.prepare(adata, umap=False)
        scanned = list(adata.var_names[adata.var["highly_variable"]])
        small = genes(adata, scanned, None)
        if "large" in options.parts:
            adata = ch.simulate(10 * N_CELLS, n_genes=N_GENES)
            ch.prepare(adata, umap=False)
            genes(adata, scanned, small)


if __name__ == "__main__":
    main()
