"""Checks that the wheel in a folder is complete, and that its installation there serves a working page."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from dashboard import Dashboard
from launching import launched
from playwright.sync_api import sync_playwright


def check_contents(folder: Path) -> None:
    sources = ["git", "ls-files", "analysis", "assets", "callbacks", "components", "app.py", "__init__.py*", "py.typed"]
    expected = {f"cellhood/{name}" for name in subprocess.check_output(sources, text=True).split()}
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == expected, f"missing from the wheel: {expected - packed}; not meant for it: {packed - expected}"


def check_page(folder: Path) -> None:
    command = [str(folder / "venv" / "bin" / "cellhood"), "--no-browser"]
    environment = {**os.environ, "PYTHONPATH": "", "NUMBA_CACHE_DIR": str(folder / "compiled")}
    errors: list[str] = []
    with (
        launched(cache=folder / "cache", command=command, cwd=folder, env=environment) as (_, address),
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        board = Dashboard(page, address).open()
        for view in ("smooth", "residuals", "batch", "hierarchy"):
            assert board.view(view).text("#sentence"), f"the {view} view has no result"
            colours = board.drawn(0, 3000).colours
            assert len({tuple(colour) for colour in colours}) > 2, f"the {view} view has no map"
    assert not errors, errors


if __name__ == "__main__":
    check_contents(Path(sys.argv[1]))
    check_page(Path(sys.argv[1]))
    print("The installed wheel serves all four views.")
