import pandas as pd
import pytest

import cellhood as ch


@pytest.fixture(scope="package")
def control(shared):
    """The control cells with Seurat's rounded PCs, from which the reference values were made."""
    adata = ch.read(shared / "data" / "ifnb_2k.h5ad")
    adata = adata[adata.obs["stim"] == "CTRL"].copy()
    adata.obsm["X_pca"] = pd.read_csv(shared / "reference/smoothing/ctrl_pca.csv.gz", index_col="cell").to_numpy()
    return adata


@pytest.fixture(params=["CD3D", "CD79A", "GNLY", "PPBP", "ACTB", "CCL2"])
def gene(request):
    return request.param


@pytest.fixture
def reference(shared, gene):
    return pd.read_csv(shared / "reference/smoothing/ctrl_genes.csv.gz").query("gene == @gene")
