"""AnnData's layout in HDF5 or zarr, read piece by piece so that one bad piece costs only itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from cellhood.analysis.reading.guards import require_sound
from cellhood.analysis.reading.report import Findings
from cellhood.analysis.reading.sample import frame

_ALIGNED = ("layers", "obsm", "varm", "obsp", "varp")


def read_annotated(
    root: Any, findings: Findings, decode: Callable[[Any], Any], keys: Callable[[Any], list[str]] = list
) -> AnnData:
    """`decode` stands for anndata's `read_elem`. `keys` lists a group without opening what it holds."""

    def load(node: Any) -> Any:
        return require_sound(decode(node))

    def attempt(what: str, work: Callable[..., object], *arguments: Any) -> None:
        try:
            work(*arguments)
        except MemoryError:
            raise
        except Exception:  # anndata and the stores raise many types
            findings.set_aside.append(f"{what}, because it is damaged, of the wrong size or in an encoding not read.")

    def put(target: Any, group: Any, key: str) -> None:
        target[key] = load(group[key])

    def table(group: Any, kind: str) -> pd.DataFrame:
        try:
            return load(group)
        except MemoryError:
            raise
        except Exception:  # find the column at fault
            partial = frame(load(group[group.attrs["_index"]]))
            for key in group.attrs["column-order"]:
                attempt(f"The {kind} column {key}", put, partial, group, key)
            return partial

    def put_raw() -> None:
        matrix = _computable(load(root["raw/X"]))
        adata.raw = AnnData(matrix, adata.obs[[]], table(root["raw/var"], "raw gene"))

    findings.progress("Reading the matrix", None)
    matrix = _computable(load(root["X"])) if "X" in root else None
    adata = AnnData(matrix, table(root["obs"], "cell"), table(root["var"], "gene"))
    for part in (*_ALIGNED, "uns"):
        for key in keys(root[part]) if part in root and hasattr(root[part], "keys") else ():
            findings.progress(f"Reading {part}", None)
            attempt(f"{part}/{key}", put, getattr(adata, part), root[part], key)
    if "raw" in root and hasattr(root["raw"], "keys") and "X" in root["raw"]:
        findings.progress("Reading raw", None)
        attempt("The raw matrix", put_raw)
    return adata


def checked(adata: AnnData) -> AnnData:
    """For the oldest layout, which anndata reads whole."""
    for matrix in (adata.X, *adata.layers.values(), None if adata.raw is None else adata.raw.X):
        require_sound(matrix)
    return adata


def _computable(matrix: Any) -> Any:
    """SciPy's sparse matrices take no half precision."""
    if matrix is not None and matrix.dtype.kind not in "biuf":
        raise ValueError("the matrix does not hold numbers")
    return matrix.astype(np.float32) if matrix is not None and matrix.dtype == np.float16 else matrix
