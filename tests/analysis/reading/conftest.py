import gzip
import io

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse


@pytest.fixture
def counts():
    """Six cells x five genes."""
    values = np.random.default_rng(0).poisson(2, (6, 5))
    cells = [f"AAACCTGAG{tail}-1" for tail in ("AAC", "ACG", "CGT", "GTA", "TAC", "TTG")]
    return pd.DataFrame(values, cells, ["CD3D", "LYZ", "MS4A1", "NKG7", "MT-CO1"])


@pytest.fixture
def same():
    def check(adata, expected):
        # As lists, so that the names get the type that this version of pandas gives to text.
        found = pd.DataFrame(sparse.csr_array(adata.X).toarray(), list(adata.obs_names), list(adata.var_names))
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_names=False)

    return check


@pytest.fixture
def triplet():
    def write(folder, table, names=("matrix.mtx.gz", "barcodes.tsv.gz", "features.tsv.gz"), prefix=""):
        folder.mkdir(parents=True, exist_ok=True)
        matrix = io.BytesIO()
        scipy.io.mmwrite(matrix, sparse.coo_matrix(table.to_numpy().T), symmetry="general")
        genes = "".join(f"id-{gene}\t{gene}\tGene Expression\n" for gene in table)
        contents = matrix.getvalue(), "".join(f"{cell}\n" for cell in table.index).encode(), genes.encode()
        for name, content in zip(names, contents, strict=True):
            (folder / (prefix + name)).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return [folder / (prefix + name) for name in names]

    return write


@pytest.fixture
def tenx():
    def write(file, table, genomes=None):
        matrix = sparse.csr_matrix(table.to_numpy())
        with h5py.File(file, "w") as store:
            for part in ("data", "indices", "indptr"):
                store[f"matrix/{part}"] = getattr(matrix, part)
            store["matrix/shape"], store["matrix/barcodes"] = table.shape[::-1], np.array(table.index, "S")
            store["matrix/features/name"] = np.array(table.columns, "S")
            store["matrix/features/id"] = np.array("id-" + table.columns, "S")
            if genomes:
                store["matrix/features/genome"] = np.array(genomes, "S")
        return file

    return write
