import shutil

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import cellhood as ch
from cellhood.analysis.reading.entry import report_of

PLAIN = ("matrix.mtx", "barcodes.tsv", "genes.tsv")


@pytest.mark.parametrize("names", [PLAIN, ("GSE1_counts.mtx.gz", "GSE1_cells.txt", "GSE1_rows.txt"), ("a", "b", "c")])
def test_loose_files_are_told_apart_in_any_order(tmp_path, counts, triplet, same, names):
    files = triplet(tmp_path, counts, names)
    files[2].write_text("".join(f"{gene}\n" for gene in counts))
    same(ch.read(files[::-1]), counts)


def test_a_matrix_named_alone_finds_no_lists_beside_it(tmp_path, counts, triplet):
    with pytest.raises(ch.InputError, match="without its list of barcodes"):
        ch.read(triplet(tmp_path, counts)[0])


def test_cells_in_rows_with_headed_lists(tmp_path, counts, triplet, same):
    triplet(tmp_path, counts.T, ("DGE.mtx", "all_genes.csv", "cell_metadata.csv"))
    pd.DataFrame({"gene_id": "id" + counts.columns, "gene_name": counts.columns}).to_csv(tmp_path / "all_genes.csv")
    pd.DataFrame({"bc": counts.index, "well": [1, 2] * 3}).to_csv(tmp_path / "cell_metadata.csv", index=False)
    adata = ch.read(tmp_path)
    same(adata, counts)
    assert adata.obs["well"].tolist() == [1, 2] * 3


@pytest.mark.parametrize(("entry", "value"), [("1e+05\n", 1e5), ("1.5\n", 1.5), ("3 ", 3), ("3\r", 3)])
def test_values_are_read_whole_whatever_the_header_says(tmp_path, counts, triplet, entry, value):
    matrix = triplet(tmp_path, counts, PLAIN)[0]
    matrix.write_bytes(f"%%MatrixMarket matrix coordinate integer general\n% a, b\n5 6 1\n2 3 {entry}".encode())
    assert ch.read(tmp_path).X[2, 1] == value


@pytest.mark.parametrize("body", ["5 6 2\n1 1 1\n", "5 6 1\n9 1 1\n", "5 6 1\n1 1 1\0\0\n", "5 6 1\n1 1 1,5\n"])
def test_a_damaged_matrix_is_refused(tmp_path, counts, triplet, body):
    triplet(tmp_path, counts, PLAIN)[0].write_text(f"%%MatrixMarket matrix coordinate real general\n{body}")
    with pytest.raises(ch.InputError, match="cut short"):
        ch.read(tmp_path)


def test_lists_of_the_wrong_length_are_refused(tmp_path, counts, triplet):
    triplet(tmp_path, counts, PLAIN)[1].write_text("\n".join(counts.index[:3]))
    with pytest.raises(ch.InputError, match=r"barcodes\.tsv has 3"):
        ch.read(tmp_path)


def test_each_cell_ranger_run_is_opened_once_and_filtered(tmp_path, counts, triplet, tenx):
    for run in ("ctrl", "stim"):
        outs = tmp_path / run / "outs"
        for stage, table in (("raw", counts), ("filtered", counts[:4])):
            triplet(outs / f"{stage}_feature_bc_matrix", table)
            tenx(outs / f"{stage}_feature_bc_matrix.h5", table)
        (outs / "web_summary.html").write_text("<!DOCTYPE html>")
        (outs / "metrics_summary.csv").write_text("Cells,Reads\n4,100\n")
        counts.T.to_csv(outs / "differential_expression.csv")
        pd.DataFrame({"Cluster": [1, 2, 1, 2]}, counts.index[:4]).to_csv(outs / "clusters.csv")
    adata = ch.read(tmp_path)
    assert adata.obs["sample"].tolist() == ["ctrl"] * 4 + ["stim"] * 4
    assert adata.obs["Cluster"].tolist() == [1, 2] * 4
    assert adata.obs_names.is_unique
    assert ch.read(tmp_path / "ctrl", droplets="raw").n_obs == 6


def test_of_several_genomes_the_fullest_is_opened(tmp_path, counts, triplet, tenx, same):
    triplet(tmp_path / "filtered_gene_bc_matrices/hg19", counts.add_prefix("hg19_"), PLAIN)
    triplet(tmp_path / "filtered_gene_bc_matrices/mm10", 2 * counts.add_prefix("mm10_"), PLAIN)
    same(ch.read(tmp_path), 2 * counts)
    same(ch.read(tmp_path, genome="hg19"), counts)
    both = pd.concat([counts.add_prefix("GRCh38_"), 2 * counts.add_prefix("mm10___")], axis=1)
    file = tenx(tmp_path / "both.h5", both, ["GRCh38"] * 5 + ["mm10"] * 5)
    same(ch.read(file), 2 * counts)
    same(ch.read(file, genome="all"), both)


def test_a_geo_archive_with_one_list_of_genes_and_a_table_of_samples(tmp_path, counts, triplet):
    for number in (1, 2, 10):
        genes = triplet(tmp_path / "raw", number * counts, prefix=f"GSM{number}_")[2]
        genes.replace(tmp_path / "raw/GSE9_features.tsv.gz")
    (tmp_path / "samples.csv").write_text("id,treated\nGSM10,drug\nGSM1,ctrl\nGSM2,ctrl\n")
    adata = ch.read([shutil.make_archive(tmp_path / "GSE9_RAW", "tar", tmp_path / "raw"), tmp_path / "samples.csv"])
    for number, label in ((1, "ctrl"), (2, "ctrl"), (10, "drug")):
        part = adata[adata.obs["sample"] == f"GSM{number}"]
        np.testing.assert_array_equal(part.X.toarray(), number * counts)
        assert set(part.obs["treated"]) == {label}
    assert adata.uns["cellhood"]["roles"]["condition"] == "treated"


def test_files_of_different_formats_are_joined_by_gene(tmp_path, counts, tenx):
    tenx(tmp_path / "a.h5", counts.iloc[:, :4])
    counts.iloc[:, :0:-1].T.to_csv(tmp_path / "b.csv")
    adata = ch.read([tmp_path / "a.h5", tmp_path / "b.csv"])
    assert adata.varm["measured"].to_dict("list") == {"a": [True] * 4 + [False], "b": [False] + [True] * 4}
    np.testing.assert_array_equal(adata.X.toarray()[6:, 1:], counts.iloc[:, 1:])
    assert "3 of 5 genes" in report_of(adata).text()
    adata.write_h5ad(tmp_path / "joined.h5ad")
    again = ch.read([tmp_path / "joined.h5ad", tmp_path / "a.h5"])
    assert again.varm["measured"].sum().to_dict() == {"joined a": 4, "joined b": 4, "a": 4}


def test_a_barcode_of_two_samples_needs_its_sample_in_the_metadata(tmp_path, counts, tenx):
    files = [tenx(tmp_path / "a.h5", counts[:4]), tenx(tmp_path / "b.h5", counts[3:])]
    table = pd.DataFrame({"run": list("aaaabbb"), "n": range(7)}, [*counts.index[:4], *counts.index[3:]])
    table[::-1].to_csv(tmp_path / "cells.csv")
    assert ch.read(files, metadata=tmp_path / "cells.csv").obs["n"].tolist() == list(range(7))
    table[["n"]][4:].to_csv(tmp_path / "cells.csv")
    assert ch.read(files, metadata=tmp_path / "cells.csv").obs["n"].notna().tolist() == [False] * 5 + [True] * 2


def test_files_that_do_not_belong_together_are_refused(tmp_path, counts):
    for name, table in {"a": counts, "logs": np.log1p(counts), "mouse": counts.rename(columns=str.title)}.items():
        AnnData(table).write_h5ad(tmp_path / f"{name}.h5ad")
    with pytest.raises(ch.InputError, match="no raw counts in logs"):
        ch.read([tmp_path / "a.h5ad", tmp_path / "logs.h5ad"])
    with pytest.raises(ch.InputError, match="No gene is in all"):
        ch.read([tmp_path / "a.h5ad", tmp_path / "mouse.h5ad"])


@pytest.mark.parametrize("delimiter", [",", " "])
def test_lists_with_row_numbers_and_no_header(tmp_path, counts, triplet, same, delimiter):
    for file, names in zip(triplet(tmp_path, counts, PLAIN)[1:], counts.axes, strict=True):
        file.write_text("".join(f"{number}{delimiter}{name}\n" for number, name in enumerate(names, 1)))
    same(ch.read(tmp_path), counts)
