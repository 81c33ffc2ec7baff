"""brisc's and scanpy's ways from counts in memory to neighbours and to a UMAP. Times run from the counts."""

import time

import numpy as np

from benchmarks.harness.child import Step, Steps, gathered


def since(start: float, **answer: np.ndarray) -> Step:
    return {"seconds": [time.perf_counter() - start], **answer}


def brisc(counts: str, runs: int) -> Steps:
    from brisc import SingleCell

    def once() -> Steps:
        cells = SingleCell(counts).skip_qc()
        start = time.perf_counter()
        cells = cells.hvg().normalize().pca().neighbors(num_neighbors=30)
        steps = {"neighbours": since(start, points=cells.obsm["pca"])}
        for layout in ("umap", "hogwild"):
            start = time.perf_counter() - steps["neighbours"]["seconds"][0]
            positions = cells.umap(hogwild=layout == "hogwild").obsm["umap"]
            steps[layout] = since(start, points=cells.obsm["pca"], positions=positions)
        return steps

    return gathered([once() for _ in range(runs)])


def scanpy(counts: str, runs: int) -> Steps:
    import scanpy as sc

    def once() -> Steps:
        sc.settings.n_jobs = -1
        adata = sc.read_h5ad(counts)
        start = time.perf_counter()
        sc.pp.highly_variable_genes(adata, flavor="seurat_v3", n_top_genes=2000)
        sc.pp.normalize_total(adata, target_sum=1e4)
        sc.pp.log1p(adata)
        adata = adata[:, adata.var["highly_variable"]].copy()
        sc.pp.scale(adata, max_value=10)
        sc.pp.pca(adata, 50)
        # Its default search fails with pynndescent 0.8 at 14,000 cells.
        sc.pp.neighbors(adata, n_neighbors=30, n_pcs=30, transformer="sklearn")
        points = adata.obsm["X_pca"][:, :30]
        neighbours = since(start, points=points)
        sc.tl.umap(adata)
        return {"neighbours": neighbours, "umap": since(start, points=points, positions=adata.obsm["X_umap"])}

    return gathered([once() for _ in range(runs)])
