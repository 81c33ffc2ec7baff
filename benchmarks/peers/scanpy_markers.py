"""scanpy's Wilcoxon test of some cells against the rest, on values that are already normalised."""

import numpy as np

from benchmarks.harness.child import Steps, timed


def markers(counts: str, selections: str) -> Steps:
    import scanpy as sc

    def rank(adata: sc.AnnData, corrected: bool) -> None:
        sc.tl.rank_genes_groups(
            adata, "first", groups=["True"], method="wilcoxon", tie_correct=corrected, pts=corrected
        )

    adata = sc.read_h5ad(counts)
    adata.obs["first"] = np.load(selections)["first"].astype(str)
    adata.obs["first"] = adata.obs["first"].astype("category")
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    rank(adata[:, :50].copy(), True)  # compiles its kernels
    plain, corrected = timed(lambda: rank(adata, False), 1), timed(lambda: rank(adata, True), 1)
    table = sc.get.rank_genes_groups_df(adata, "True").set_index("names").loc[adata.var_names]
    answer = {"score": table["scores"].to_numpy(float), "pvalue": table["pvals_adj"].to_numpy(float)}
    return {"plain": plain, "corrected": corrected | answer}
