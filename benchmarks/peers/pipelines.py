"""brisc's or scanpy's way from counts in memory to neighbours and to a UMAP. Prints the times of warm runs as JSON.

python pipelines.py brisc|scanpy FILE.h5ad RUNS
"""

import json
import sys
import time
from collections.abc import Iterator


def brisc(file: str) -> Iterator[None]:
    from brisc import SingleCell

    cells = SingleCell(file).skip_qc()
    yield
    cells = cells.hvg().normalize().pca().neighbors(num_neighbors=30)
    yield
    cells.umap()
    yield


def scanpy(file: str) -> Iterator[None]:
    import scanpy as sc

    adata = sc.read_h5ad(file)
    yield
    sc.pp.highly_variable_genes(adata, flavor="seurat_v3", n_top_genes=2000)
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    adata = adata[:, adata.var["highly_variable"]].copy()
    sc.pp.scale(adata, max_value=10)
    sc.pp.pca(adata, 50)
    # Its default search fails with pynndescent 0.8 at this size.
    sc.pp.neighbors(adata, n_neighbors=30, n_pcs=30, transformer="sklearn")
    yield
    sc.tl.umap(adata)
    yield


if __name__ == "__main__":
    pipeline, times = {"brisc": brisc, "scanpy": scanpy}[sys.argv[1]], []
    for _ in range(int(sys.argv[3]) + 1):
        start, neighbours, umap = (time.perf_counter() for _ in pipeline(sys.argv[2]))
        times.append({"neighbours": neighbours - start, "umap": umap - start})
    print(json.dumps(times[1:]))
