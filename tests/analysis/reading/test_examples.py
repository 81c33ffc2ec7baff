import socket

import pytest
from anndata import AnnData

import cellhood as ch
from cellhood.analysis.reading.examples import fetch


@pytest.fixture
def mirror(mirror_of, counts):
    return mirror_of(AnnData(counts))


def test_an_example_is_downloaded_once_with_progress(mirror, tmp_path, counts, same):
    shares = []
    file = fetch("kang", folder=tmp_path / "cache", progress=lambda stage, done: shares.append(done))
    assert (file.name, shares[-1]) == ("kang_2018.h5ad", 1)
    (mirror / file.name).unlink()
    same(ch.example("kang", folder=tmp_path / "cache"), counts)


def test_a_failed_or_cancelled_download_leaves_nothing(mirror, tmp_path):
    def cancel(stage, done):
        raise ValueError("cancelled")

    with pytest.raises(ValueError, match=r"^cancelled"):
        fetch("kang", folder=tmp_path / "cache", progress=cancel)
    with pytest.raises(ch.InputError, match="does not offer it"):
        fetch("pbmc3k", folder=tmp_path / "cache")
    (mirror / "SHA256SUMS").unlink()
    with pytest.raises(ch.InputError, match="checksum"):
        fetch("kang", folder=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_offline_the_address_is_given(tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("CELLHOOD_EXAMPLES_URL", address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(ch.InputError, match=f"offline.*{address}/kang_2018.h5ad"):
            fetch("kang", folder=tmp_path)
