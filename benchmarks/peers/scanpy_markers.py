"""scanpy's Wilcoxon test of obs["first"] against the rest, for benchmarks/markers.py: GIVEN.h5ad FOUND.npz."""

import sys
import time
from importlib.metadata import version

import numpy as np
import scanpy as sc

COLUMNS = {
    "score": "scores",
    "pvalue": "pvals",
    "adjusted_pvalue": "pvals_adj",
    "log2_fold_change": "logfoldchanges",
    "detected_in": "pct_nz_group",
    "detected_out": "pct_nz_reference",
}


def seconds(adata: sc.AnnData, **options: bool) -> float:
    start = time.perf_counter()
    sc.tl.rank_genes_groups(adata, "first", groups=["True"], method="wilcoxon", **options)
    return time.perf_counter() - start


adata = sc.read_h5ad(sys.argv[1])
adata.obs["first"] = adata.obs["first"].astype(str).astype("category")
sc.pp.normalize_total(adata, target_sum=1e4)
sc.pp.log1p(adata)
seconds(adata[:, :50].copy(), tie_correct=True)  # compiles its kernels
times = {"seconds_plain": [seconds(adata)], "seconds_corrected": [seconds(adata, tie_correct=True, pts=True)]}
table = sc.get.rank_genes_groups_df(adata, "True").set_index("names").loc[adata.var_names]
found = {ours: table[theirs].to_numpy(float) for ours, theirs in COLUMNS.items()}
np.savez(sys.argv[2], version=version("scanpy"), **times, **found)
