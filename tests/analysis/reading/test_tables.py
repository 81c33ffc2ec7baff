import numpy as np
import pandas as pd
import pytest
import rdata

import cellhood as ch
from cellhood.analysis.reading import count_tables
from cellhood.analysis.reading.entry import report_of


@pytest.fixture
def written(tmp_path):
    def write(text, name="counts.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


FORMS = {
    "tabs": lambda table: table.to_csv(sep="\t"),
    "as R writes": lambda table: table.to_csv(sep=" ", quoting=2, index_label=False),
    "from Excel": lambda table: "\ufeffsep=;\r\n" + table.astype(float).to_csv(sep=";", decimal=","),
    "titled": lambda table: "My counts, 2024\n\n" + table.to_csv() + "\nSource: our lab\n",
    "trailing delimiter": lambda table: table.to_csv(lineterminator="\n").replace("\n", ",\n"),
    "with totals": lambda table: pd.concat([table, table.sum().to_frame("Total").T]).to_csv(),
    "numbered rows": lambda table: table.reset_index(names="name").to_csv(),
    "exponents": lambda table: table.astype(float).to_csv(float_format="%.3E"),
    "three decimals": lambda table: table.astype(float).to_csv(float_format="%.3f"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("turn", [False, True])
def test_a_table_reads_alike_however_it_is_written(written, counts, same, form, turn, monkeypatch):
    monkeypatch.setattr(count_tables, "_VALUES_AT_ONCE", 14)
    same(ch.read(written(FORMS[form](counts.T if turn else counts))), counts)


def test_long_tables(written, counts, same):
    long = counts.stack().rename_axis(["cell", "gene"]).rename("count").reset_index()
    same(ch.read(written(long[["gene", "count", "cell"]].to_csv(index=False))), counts)
    same(ch.read(written(long.to_csv(index=False, header=False))), counts)


def test_rows_and_columns_that_describe_are_not_counted(written, counts, same):
    table = counts.T.astype(object)
    table = pd.concat([pd.DataFrame([list("TTTBBB"), [1, 2] * 3], ["type", "cluster"], table.columns), table])
    adata = ch.read(written(table.to_csv()))
    same(adata, counts)
    assert adata.obs.to_dict("list") == {"type": list("TTTBBB"), "cluster": [1, 2] * 3}
    same(ch.read(written(counts.T.assign(Chr="chr1", Length=900).to_csv())), counts)


@pytest.mark.parametrize(
    ("field", "option", "answers"),
    [("1.234", "decimal", {"point": 1.234, "comma": 1234}), ("NA", "blanks", {"zero": 0, "missing": np.nan})],
)
def test_an_unclear_value_is_asked_about(written, counts, field, option, answers, monkeypatch):
    monkeypatch.setattr(count_tables, "_VALUES_AT_ONCE", 14)
    table = counts.astype(object)
    table.iloc[5, 1] = field
    file = written(table.to_csv())
    with pytest.raises(ch.AmbiguousError, match=f"Line 7 of counts.csv has '{field}' under LYZ") as asked:
        ch.read(file)
    assert (asked.value.choice.option, list(asked.value.choice.alternatives)) == (option, list(answers))
    for answer, value in answers.items():
        np.testing.assert_equal(ch.read(file, **{option: answer}).X[5, 1], np.float32(value))


def test_an_unclear_orientation_is_asked_about(written):
    file = written(",x1,x2,x3\ny1,1,0,0\ny2,0,0,2\ny3,0,4,0\ny4,1,1,1\n")
    with pytest.raises(ch.AmbiguousError, match="orientation to cells_in_rows or genes_in_rows"):
        ch.read(file)
    assert ch.read(file, orientation="genes_in_rows").shape == (3, 4)


@pytest.mark.parametrize(
    ("last", "cause"),
    [("FTL,1,2", "Line 7 .* 3 fields"), ("FTL,1,2,3,4,5,6,7", "8 fields"), ("FTL,1,x,3,4,5,6", "'x'"), ("É", "UTF-8")],
)
def test_a_bad_line_is_named(written, counts, last, cause):
    with pytest.raises(ch.InputError, match=cause):
        ch.read(written((counts.T.to_csv() + last).encode("cp1252")))


def test_dates_among_the_genes_are_pointed_out_and_kept(written, counts):
    adata = ch.read(written(counts.rename(columns={"LYZ": "1-Mar"}).T.to_csv()))
    assert "1-Mar" in adata.var_names
    assert "1-Mar look like dates" in report_of(adata).text()


def test_metadata_and_coordinates_are_joined_by_name(written, counts):
    cells = counts.index.str.replace("-", ".")
    labels = pd.DataFrame({"kind": ["T cell", "B cell"] * 3, "age": np.arange(6) + 0.5, "id": "007"}, cells)
    files = [
        written(labels[:0:-1].to_csv(sep=";", decimal=","), "a.csv"),
        written(pd.DataFrame({"UMAP_1": range(6), "UMAP_2": 1.5}, counts.index)[::-1].to_csv(), "b.csv"),
        written(counts.T.to_csv(), "c.csv"),
    ]
    adata = ch.read(files)
    assert adata.obs[1:].to_dict("list") == labels[1:].to_dict("list")
    assert adata.obs.iloc[0].isna().all()
    assert adata.obsm["X_umap"][:, 0].tolist() == list(range(6))
    assert "a.csv describes 5 of 6 cells" in report_of(adata).text()


def test_metadata_that_fits_no_cell_or_contradicts_itself_is_refused(written, counts):
    file, cell = written(counts.to_csv()), counts.index[0]
    with pytest.raises(ch.InputError, match=r"No row of m\.csv names a cell"):
        ch.read(file, metadata=written("cell,type\na,T\nb,B\n", "m.csv"))
    with pytest.raises(ch.InputError, match=f"differing rows for {cell}"):
        ch.read(file, metadata=written(f"cell,type\n{cell},T\n{cell},B\n", "m.csv"))


def test_a_workbook_with_counts_and_metadata(tmp_path, counts, same):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, startrow=1)
        return tmp_path / "book.xlsx"

    adata = ch.read(save(cells=pd.DataFrame({"batch": [1, 2] * 3}, counts.index), umis=counts.T))
    same(adata, counts)
    assert adata.uns["cellhood"]["roles"]["batch"] == "batch"
    file = save(first=counts, second=counts + 1)
    with pytest.raises(ch.AmbiguousError, match="sheet to first or second"):
        ch.read(file)
    same(ch.read(file, sheet="second"), counts + 1)


def test_data_frames_saved_by_r(tmp_path, counts, same):
    table = counts.T.astype(float)
    rdata.write_rda(tmp_path / "two.rda", {"a": table, "b": table + 1})
    with pytest.raises(ch.AmbiguousError, match="item to a or b"):
        ch.read(tmp_path / "two.rda")
    same(ch.read(tmp_path / "two.rda", item="b"), counts + 1)
    rdata.write_rds(tmp_path / "vector.rds", np.arange(3.0))
    with pytest.raises(ch.InputError, match="holds no Seurat object"):
        ch.read(tmp_path / "vector.rds")


def test_a_headless_table_keeps_its_first_gene(written):
    adata = ch.read(written("CD3D,5,2,7\nLYZ,0,1,0\nNKG7,1,1,1\n"))
    assert (list(adata.var_names), adata.X.sum()) == (["CD3D", "LYZ", "NKG7"], 18)


def test_a_file_a_cell(written):
    names = ["counts", "A2", "A3"]
    files = [
        written("".join(f"ENSG{gene:011}\t{n}\n" for gene in range(60)), f"{name}.txt")
        for n, name in enumerate(names, 1)
    ]
    adata = ch.read([*files, written("Some words.", "README.txt")])
    assert (list(adata.obs["sample"]), adata.X.sum(axis=1).A1.tolist()) == (names, [60, 120, 180])
