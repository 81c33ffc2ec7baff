import numpy as np
import pytest
from anndata import AnnData
from scipy import sparse

import cellhood as ch

COUNTS = np.array([[0, 2, 1], [5, 0, 0], [0, 0, 0]], np.float32)


def saved(adata, folder):
    adata.write_h5ad(folder / "cells.h5ad")
    return folder / "cells.h5ad"


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_counts_in_x_are_read_whole_and_the_file_is_untouched(tmp_path, form):
    file = saved(AnnData(form(COUNTS)), tmp_path)
    before = file.read_bytes()
    np.testing.assert_array_equal(dense(ch.read(file).X), COUNTS)
    assert file.read_bytes() == before


def test_counts_are_found_by_value_not_by_name(tmp_path):
    logs = np.log1p(COUNTS)
    adata = ch.read(saved(AnnData(logs, layers={"counts": logs, "umis": COUNTS}), tmp_path))
    np.testing.assert_array_equal(adata.X, COUNTS)
    np.testing.assert_array_equal(adata.layers["original_X"], logs)
    assert adata.uns["cellhood"]["counts"] == "the layer umis"


def test_the_parts_of_rna_velocity_are_never_taken_for_the_counts(tmp_path):
    adata = AnnData(np.log1p(COUNTS), layers={"ambiguous": COUNTS + 1, "spliced": COUNTS + 2, "unspliced": COUNTS + 3})
    assert ch.read(saved(adata, tmp_path)).uns["cellhood"]["counts"] == "the layer spliced"
    adata.raw = AnnData(COUNTS)
    np.testing.assert_array_equal(ch.read(saved(adata, tmp_path)).X, COUNTS)


def test_raw_wins_where_it_has_more_genes(tmp_path):
    adata = AnnData(COUNTS, layers={"counts": COUNTS}, obsm={"X_umap": np.ones((3, 2))})
    adata.raw = adata.copy()
    adata = adata[:, :2].copy()
    adata.X = adata.X - 0.5
    found = ch.read(saved(adata, tmp_path))
    np.testing.assert_array_equal(found.X, COUNTS)
    assert "X_umap" in found.obsm


def test_a_file_without_counts_opens_but_is_not_prepared(tmp_path):
    adata = ch.read(saved(AnnData(np.log1p(COUNTS)), tmp_path))
    assert adata.uns["cellhood"]["counts"] == ""
    with pytest.raises(ch.InputError, match="no raw counts"):
        ch.prepare(adata)


def test_repeated_gene_names_are_all_kept(tmp_path):
    adata = AnnData(COUNTS)
    adata.var_names = ["A", "A", "B"]
    assert list(ch.read(saved(adata, tmp_path)).var_names) == ["A", "A-1", "B"]


def test_truncated_files_and_folders_are_refused(tmp_path):
    file = saved(AnnData(COUNTS), tmp_path)
    file.write_bytes(file.read_bytes()[:3000])
    for path in (file, tmp_path):
        with pytest.raises(ch.InputError, match="damaged or is not an h5ad"):
            ch.read(path)


@pytest.mark.parametrize(
    ("name", "shape", "total"),
    [("ifnb_2800", (2800, 14053), 5_799_413), ("mixology_2_protocols", (499, 11533), 15_608_362)],
)
def test_real_files(shared, name, shape, total):
    adata = ch.read(shared / "data" / f"{name}.h5ad")
    assert (adata.shape, adata.X.data.sum(dtype=np.float64)) == (shape, total)
