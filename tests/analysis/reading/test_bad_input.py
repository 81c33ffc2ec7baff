import gzip
import io
import json
import pickle
import struct
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from anndata import AnnData
from anndata.io import write_elem
from scipy import sparse

import cellhood as ch
from cellhood.analysis.reading import archives


@pytest.fixture
def h5ad(tmp_path, counts):
    AnnData(sparse.csr_matrix(counts.to_numpy())).write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


def refusal(path):
    with pytest.raises(ch.InputError) as refused:
        ch.read(path)
    assert str(path.parent) not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.h5ad", b"", "is empty"),
        ("a.csv.gz", gzip.compress(b"", mtime=0), "is empty"),
        ("a.h5ad", b"gene,a\nCD4,1\n", "is not an h5ad file, despite its name"),
        ("a.rds", b"<!DOCTYPE html><p>404", "is a web page"),
        ("a.pkl", pickle.dumps(np.zeros(3)), "no known binary format"),
        ("a.txt", b"Notes\n", "no rows"),
        ("a.csv", b"cell,type,donor\nA,T,x\nB,T,y\n", "not a count table"),
        ("a.rds", b"X\n" + struct.pack(">5i", 2, 0, 0, 14, 1000), "cut short"),
    ],
    ids=range(8),
)
def test_what_is_not_data_is_refused_by_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_file_is_read_by_its_content_whatever_its_name(h5ad):
    h5ad.with_name("cells.rds").write_bytes(gzip.compress(h5ad.read_bytes()))
    assert ch.read(h5ad.with_name("cells.rds")).shape == (6, 5)


def test_a_cut_file_and_an_empty_folder(h5ad):
    h5ad.write_bytes(h5ad.read_bytes()[:3000])
    assert "cut short" in refusal(h5ad)
    h5ad.unlink()
    assert "holds no files" in refusal(h5ad.parent)


@pytest.mark.parametrize("index", [5, -1])
def test_indices_outside_the_matrix_never_reach_scipy(h5ad, index):
    with h5py.File(h5ad, "r+") as store:
        store["X/indices"][0] = index
    assert "damaged" in refusal(h5ad)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_may_not_point_to_other_files(h5ad, way):
    other = str(h5ad.with_name("other"))
    with h5py.File(h5ad, "r+") as store:
        if way == "link":
            store["uns/x"] = h5py.ExternalLink(other, "/")
        elif way == "storage":
            store.create_dataset("uns/x", (4,), "u1", external=[(other, 0, 4)])
        else:
            layout = h5py.VirtualLayout((4,), "u1")
            layout[:] = h5py.VirtualSource(other, "x", (4,))
            store.create_virtual_dataset("uns/x", layout)
    assert "points to another file at uns/x" in refusal(h5ad)


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.filterwarnings("ignore")
def test_zarr_never_unpickles(tmp_path, counts):
    store = tmp_path / "cells.zarr"
    adata = AnnData(counts)
    adata.obs["x"] = 1
    write_elem(zarr.open_group(store, mode="w", zarr_format=2), "/", adata)
    for array in ("obs/x", "X"):
        header = store / array / ".zarray"
        header.write_text(json.dumps(json.loads(header.read_text()) | {"compressor": {"id": "pickle"}}))
        for chunk in header.parent.glob("0*"):
            chunk.write_bytes(pickle.dumps(Touching(tmp_path / "ran")))
        if array == "X":
            assert "codec pickle" in refusal(store)
        else:
            assert ch.inspect(store).set_aside[0].startswith("The cell column x")
    assert not (tmp_path / "ran").exists()


def test_sizes_beyond_memory_are_refused_from_headers(h5ad, tmp_path, counts, triplet):
    with h5py.File(h5ad, "r+") as store:
        del store["X"]
        store.create_dataset("X", (10**8, 10**6), "f4", chunks=(100, 100))
    assert "needs about 400,000.0 GB of memory" in refusal(h5ad)
    matrix = triplet(tmp_path / "run", counts)[0]
    matrix.write_text(f"%%MatrixMarket matrix coordinate real general\n5 6 {10**13}\n")
    assert "of memory" in refusal(matrix.parent)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("../out", tarfile.REGTYPE, "outside its folder"),
        ("..\\out", tarfile.REGTYPE, "outside its folder"),
        ("link", tarfile.SYMTYPE, "holds a link"),
        ("link", tarfile.LNKTYPE, "holds a link"),
    ],
)
def test_archives_stay_in_their_folder(tmp_path, name, kind, cause):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, "other"
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO())
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = (0o100644 if kind == tarfile.REGTYPE else 0o120777) << 16
        archive.writestr(entry, "other")
    assert cause in refusal(tmp_path / "a.tar.gz")
    assert cause in refusal(tmp_path / "a.zip")


def test_nothing_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**6)
    content = b"0,0\n" * 10**6
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    for name in ("a.csv.gz", "a.zip"):
        assert f"{name} unpacks to more than its limit of 1.0 MB" in refusal(tmp_path / name)
