"""The residual check of many genes at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats
from cellhood.analysis.counts import summed_counts
from cellhood.analysis.progress import Progress, quiet
from cellhood.analysis.smoothing.residuals import LeaveOneOut, Model
from cellhood.analysis.threads import for_each_block

RARE = 0.001


@dataclass(frozen=True)
class Scan:
    """An entry a gene. One without counts has nothing to check, and is 0 but for a smallest tail of 1."""

    total: Floats
    dispersion: Floats
    outliers: Floats  # the number of cells whose tail probability is below 0.001
    smallest_tail: Floats
    gain: Floats


def scan_genes(
    by_gene: sparse.csc_array,
    others: sparse.csr_array,
    totals: Floats,
    *,
    model: Model = "predictive",
    dispersion: float | None = None,
    seed: int = 0,
    progress: Progress = quiet,
) -> Scan:
    check = LeaveOneOut.build(others, totals)
    table = np.tile(np.array([[0.0], [0], [0], [1], [0]]), by_gene.shape[1])

    def check_genes(genes: slice) -> None:
        for gene in range(genes.start, genes.stop):
            counts = summed_counts(by_gene, [gene])
            if total := counts.sum():
                found = check.residuals(counts, model=model, dispersion=dispersion, seed=seed)
                outliers = np.count_nonzero(found.tail < RARE)
                table[:, gene] = total, found.dispersion, outliers, found.tail.min(), check.gain(counts)

    for_each_block(check_genes, by_gene.shape[1], 8, stage="Checking each gene", progress=progress)
    return Scan(*table)
