"""Reading beside anndata and scanpy: python benchmarks/reading.py [PYTHON_WITH_SCANPY]"""

import gzip
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
from report import heading, row, seconds
from scipy import sparse

import cellhood as ch
from cellhood.analysis.quality import least_depth, measure
from cellhood.analysis.roles import find_roles

N_GENES = 20_000
SCANPY = """
import sys, time, scanpy
for _ in range(4):
    start = time.perf_counter()
    scanpy.read_10x_mtx(sys.argv[1])
    print(time.perf_counter() - start)
"""


def cells(n_cells: int, genes_a_cell: int = 1000) -> anndata.AnnData:
    rng = np.random.default_rng(0)
    step = N_GENES // genes_a_cell
    genes = np.arange(0, N_GENES, step, dtype=np.int32) + rng.integers(step, size=(n_cells, genes_a_cell), dtype="i4")
    values = rng.geometric(0.5, genes.size).astype(np.float32)
    counts = sparse.csr_matrix((values, genes.ravel(), np.arange(n_cells + 1) * genes_a_cell), (n_cells, N_GENES))
    var = pd.DataFrame(index=[f"gene{number}" for number in range(N_GENES)])
    return anndata.AnnData(counts, columns(n_cells), var, obsm={"X_umap": rng.random((n_cells, 2))})


def columns(n_cells: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    barcodes = rng.choice(np.frombuffer(b"ACGT", "S1"), (n_cells, 24)).view("S24").ravel().astype(str)
    table = {f"label{n}": pd.Categorical(rng.integers(2 + 3 * n, size=n_cells).astype(str)) for n in range(8)}
    return pd.DataFrame(table | {f"value{n}": rng.random(n_cells) for n in range(8)}, np.char.add(barcodes, "-1"))


def h5ad(folder: Path) -> None:
    adata, file = cells(100_000), folder / "cells.h5ad"
    for compression, repeats in ((None, 9), ("gzip", 1)):
        adata.write_h5ad(file, compression=compression)
        what = f"h5ad, 100,000 cells, {compression or 'plain'}"
        # In turns, so that other work on the machine slows both alike.
        turns = [[seconds(partial(read, file), 1)[0] for read in (anndata.read_h5ad, ch.read)] for _ in range(repeats)]
        theirs, ours = zip(*turns, strict=True)
        row(what, ours, f"at most {1.5 * row(f'{what}: anndata', theirs):.3g} s")


def mtx(folder: Path, scanpy: str | None) -> None:
    adata = cells(10_000, 2000)
    scipy.io.mmwrite(folder / "plain.mtx", adata.X.T.astype(np.int32))
    texts = {
        "matrix.mtx": (folder / "plain.mtx").read_bytes(),
        "barcodes.tsv": "".join(f"{name}\n" for name in adata.obs_names).encode(),
        "features.tsv": "".join(f"id{name}\t{name}\tGene Expression\n" for name in adata.var_names).encode(),
    }
    for kind in ("mtx.gz", "mtx"):
        (run := folder / kind).mkdir()
        for name, text in texts.items():
            if kind == "mtx":  # scanpy reads plain files only in the old layout
                (run / name.replace("features", "genes")).write_bytes(text)
            else:
                (run / f"{name}.gz").write_bytes(gzip.compress(text, 1))
        what, target = f"{kind}, 20 million entries", ""
        if scanpy:
            printed = subprocess.run([scanpy, "-c", SCANPY, run], capture_output=True, text=True, check=True).stdout
            target = f"at most {row(f'{what}: scanpy', list(map(float, printed.split()))[1:]) / 2:.3g} s"
        row(what, seconds(partial(ch.read, run), 3), target)


def table(folder: Path) -> None:
    adata, file = cells(2000), folder / "counts.csv"
    lines = (
        f"{gene},{','.join(map(str, values))}\n"
        for gene, values in zip(adata.var_names, adata.X.T.toarray().astype(int).tolist(), strict=True)
    )
    file.write_text(f",{','.join(adata.obs_names)}\n" + "".join(lines))
    row("CSV, 20,000 genes x 2,000 cells: pandas", seconds(lambda: pd.read_csv(file, index_col=0), 1))
    row("CSV, 20,000 genes x 2,000 cells", seconds(lambda: ch.read(file), 1))


def many_cells() -> None:
    obs, droplets = columns(1_000_000), cells(2_000_000, 10)
    row("Roles of 16 columns, 1,000,000 cells", seconds(lambda: find_roles(obs), 3))
    counts, labels = sparse.csr_array(droplets.X), list(droplets.var_names)
    row("Quality and threshold, 2,000,000 droplets", seconds(lambda: least_depth(measure(counts, labels).depth), 3))


if __name__ == "__main__":
    heading()
    with tempfile.TemporaryDirectory() as scratch:
        h5ad(Path(scratch))
        mtx(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else None)
        table(Path(scratch))
    many_cells()
