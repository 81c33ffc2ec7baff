"""Time the Wilcoxon markers beside scanpy's, and compare the two on every gene.

python benchmarks/markers.py [FILE.h5ad] [--scanpy PYTHON]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from anndata import AnnData
from report import heading, row, seconds
from scipy import sparse

import cellhood as ch
from cellhood.analysis.counts import as_counts, cell_totals
from cellhood.analysis.markers.wilcoxon import Ranked

PEER = Path(__file__).parent / "peers" / "scanpy_markers.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: 14,000 simulated cells x 14,000 genes")
    parser.add_argument("--scanpy", default=sys.executable, help="a Python that has scanpy")
    options = parser.parse_args()
    adata = ch.read(options.file) if options.file else ch.simulate(14_000, n_genes=14_000)
    counts = as_counts(adata.X)
    by_gene, totals = counts.tocsc(), cell_totals(counts)
    # The fifths of the cells with the most and the least of the most patchy common gene stand in for two lassos.
    gene = np.abs(np.diff(by_gene.indptr) / adata.n_obs - 0.3).argmin()
    places = np.argsort(np.argsort(-by_gene[:, [gene]].toarray().ravel(), kind="stable")) / adata.n_obs
    first, second = places < 0.2, places >= 0.8
    ranked = Ranked.of(by_gene, totals)

    print(f"{adata.n_obs:,} cells x {adata.n_vars:,} genes, {counts.nnz:,} counts above 0, {first.sum():,} selected")
    print(f"The page keeps {ranked.nbytes / 1e6:.0f} MB of ranks.\n")
    heading()
    row("Page: ranking, once for a set of cells", seconds(lambda: Ranked.of(by_gene, totals)))
    row("Page: a selection against the rest", seconds(lambda: ranked.compare(first)), "0.5 s")
    row("Page: against a second selection", seconds(lambda: ranked.compare(first, second)), "0.5 s")
    ours = row("`ch.markers`, from the counts", seconds(lambda: ch.markers(adata, first)), "0.5 s")
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.h5ad"), Path(folder, "found.npz")
        AnnData(sparse.csr_matrix(counts), {"first": first}).write_h5ad(given)
        subprocess.run([options.scanpy, PEER, given, found], check=True)
        peer = dict(np.load(found))
    plain = row(f"scanpy {peer['version']}, already normalised", peer["seconds_plain"])
    corrected = row("The same with `tie_correct=True`", peer["seconds_corrected"])
    print(f"\n`ch.markers` is {plain / ours:.1f} and {corrected / ours:.1f} times as fast (target: 10).")
    table = ranked.compare(first)
    for column in ("score", "pvalue", "adjusted_pvalue", "log2_fold_change", "detected_in", "detected_out"):
        gap = np.abs(table[column].to_numpy() - peer[column]).max()
        print(f"Largest difference from scanpy in {column}: {gap:.2g}")


if __name__ == "__main__":
    main()
