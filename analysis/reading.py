"""Reading a user's file."""

import os
import warnings
from pathlib import Path

import anndata
from anndata import AnnData

from cellhood.analysis.counts import holds_counts
from cellhood.analysis.errors import InputError


def read(path: str | os.PathLike[str]) -> AnnData:
    """Read an h5ad file as cells x genes, with raw counts in X where the file has them.

    Counts are found by value, in X, then the layers, then raw; `uns["cellhood"]["counts"]` names the place, and is
    empty where there are none. No cell is dropped, repeated names get a suffix, and the file is never written to.
    """
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"There is no file at {file}; check the name and the folder.")
    with warnings.catch_warnings():
        # anndata remarks on old layouts and repeated names, both of which are dealt with here.
        warnings.simplefilter("ignore")
        try:
            adata = anndata.read_h5ad(file)
        except PermissionError as error:
            raise InputError(f"You may not read {file}; change its permissions or open a copy.") from error
        except MemoryError as error:
            raise InputError(f"{file} does not fit in memory; open a part of it or use a larger machine.") from error
        except Exception as error:  # h5py and anndata raise many types on a damaged file
            raise InputError(
                f"{file} is damaged or is not an h5ad file; save the data again with AnnData's write_h5ad."
            ) from error
        if 0 in adata.shape:
            raise InputError(f"{file} holds {adata.n_obs} cells and {adata.n_vars} genes; open a file that has both.")
        adata, place = _with_counts_in_x(adata)
        adata.obs_names_make_unique()
        adata.var_names_make_unique()
    adata.uns["cellhood"] = {**adata.uns.get("cellhood", {}), "counts": place}
    return adata


def _with_counts_in_x(adata: AnnData) -> tuple[AnnData, str]:
    if holds_counts(adata.X):
        return adata, "X"
    # Several layers can hold whole numbers; names only set the order of trying, and rule out RNA velocity's parts.
    names = [name for name in adata.layers if name and name.lower() not in ("ambiguous", "unspliced", "spanning")]
    names.sort(key=lambda name: (name != "counts", "count" not in name.lower(), name != "matrix"))
    layer = next((name for name in names if holds_counts(adata.layers[name])), None)
    raw = adata.raw
    # X is often cut down to the variable genes, and a layer with it; a cell's total needs all of its genes.
    prefers_layer = layer is not None and "count" in layer.lower() and (raw is None or raw.n_vars <= adata.n_vars)
    if raw is not None and not prefers_layer and holds_counts(raw.X):
        whole = raw.to_adata()
        if "highly_variable" in adata.var:
            whole.var["highly_variable"] = whole.var_names.isin(
                adata.var_names[adata.var["highly_variable"].eq(True).fillna(False)]
            )
        return whole, "raw"
    if layer is None:
        return adata, ""
    if adata.X is not None:
        adata.layers["original_X"] = adata.X
    adata.X = adata.layers[layer]
    return adata, f"the layer {layer}"
