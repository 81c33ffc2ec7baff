import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from launching import COMMAND, launched
from waiting import until

import cellhood as ch

fetch = build_opener(ProxyHandler({})).open


def refusal(*arguments, cache):
    ended = subprocess.run([*COMMAND, *map(str, arguments), "--cache-dir", cache], capture_output=True, text=True)
    assert ended.returncode == 1
    assert len(ended.stderr.splitlines()) == 1
    return ended.stderr


def test_a_missing_or_unreadable_file_is_one_sentence(tmp_path):
    file = tmp_path / "cells.h5ad"
    assert "There is no file at" in refusal(file, cache=tmp_path)
    file.write_text("gene,count")
    assert "is not an h5ad file" in refusal(file, cache=tmp_path)


def test_too_few_cells_is_one_sentence(tmp_path):
    ch.simulate(5).write_h5ad(tmp_path / "few.h5ad")
    assert "there are only 5; use more cells" in refusal(tmp_path / "few.h5ad", cache=tmp_path)


def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal("--port", taken.getsockname()[1], cache=tmp_path)


def test_an_unusable_cache_folder_is_one_sentence(tmp_path):
    (tmp_path / "file").touch()
    assert "--cache-dir" in refusal(cache=tmp_path / "file")


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
def test_the_script_serves_this_machine_only_and_leaves_no_process(tmp_path, ending):
    script = [sys.executable, Path(ch.__file__).with_name("app.py"), "--no-browser"]
    with launched(cache=tmp_path, command=script) as (process, address):
        assert address.startswith("http://127.0.0.1:")
        with fetch(address + "healthz") as response:
            assert (response.status, response.headers["Server"]) == (200, "waitress")
        with pytest.raises(HTTPError, match="400") as refused:
            fetch(Request(address + "_dash-layout", headers={"Host": "another.example"}))
        refused.value.close()
        children = until(psutil.Process(process.pid).children)
        process.send_signal(signal.SIGINT) if ending == "interrupt" and psutil.POSIX else process.kill()
        process.wait(60)

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert until(lambda: all(map(is_gone, children)), 60)


def test_neither_the_package_nor_the_server_loads_a_compiler():
    check = (
        "import sys, cellhood, cellhood.app; assert 'numpy' not in sys.modules;"
        "import cellhood.callbacks.wiring, cellhood.analysis.reading.entry; assert 'numba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_every_public_name_loads():
    assert all(callable(getattr(ch, name)) for name in dir(ch))
    assert not hasattr(ch, "nothing")
