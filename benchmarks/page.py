"""What a user waits for in the page, from launch or key press to the painted frame in Chromium.

uv run python benchmarks/page.py [REAL_FILE.h5ad]     # without a file, launches are not timed
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from report import heading, row

import cellhood as ch

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from dashboard import Dashboard
from launching import launched

WINDOW = {"width": 1440, "height": 900}
GENES = ("GNLY", "CD79A", "CD14", "PPBP", "ISG15", "ACTB", "LYZ", "NKG7", "CCR7", "IL8", "MALAT1", "CXCL10")
# From the next key press to the frame after the one in which every canvas and plot that changes has been drawn.
STOPWATCH = """(awaited) => {
    window.lap = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        const stop = () => requestAnimationFrame(() => setTimeout(() => done((performance.now() - timeStamp) / 1000)));
        setTimeout(done, 3000, null); // some steps of a slider change nothing
        const element = document.querySelector(awaited);
        if (element.once) element.once("plotly_afterplot", stop);
        else new MutationObserver((_, self) => { self.disconnect(); stop(); }).observe(element, { attributes: true });
    }, { once: true, capture: true }));
}"""
CANVAS = "#map-1 canvas"


def launch_to_picture(browser: Browser, *arguments: Path, cache: Path, first_launch: bool) -> float:
    """Until the smoothed map is drawn. On a first launch nothing has been compiled yet."""
    page = browser.new_page(viewport=WINDOW)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache / "compiled")} if first_launch else None
    start = time.perf_counter()
    with launched(*arguments, cache=cache, env=environment) as (_, address):
        page.goto(address)
        page.wait_for_function(f"document.querySelector('{CANVAS}')?.width", timeout=120_000)
        elapsed = time.perf_counter() - start
        page.close()
    return elapsed


def press(board: Dashboard, key: str, awaited: str) -> float | None:
    board.page.wait_for_timeout(300)
    board.page.evaluate(STOPWATCH, awaited)
    board.page.keyboard.press(key)
    return board.page.evaluate("window.lap")


def gene_switches(board: Dashboard, awaited: str) -> list[float]:
    times = []
    for gene in GENES:
        board.page.keyboard.type(f"/{gene}")
        times.append(press(board, "Enter", awaited))
    return [lap for lap in times if lap]


def slider_steps(board: Dashboard, field: str, awaited: str, keys: tuple[str, ...] = ("ArrowRight",)) -> list[float]:
    board.page.locator(f"#control-{field} [role=slider]").first.focus()
    times = [press(board, keys[step % len(keys)], awaited) for step in range(12)]
    return [lap for lap in times if lap]


def plot(slot: int) -> str:
    return f"#plot-{slot} .js-plotly-plot"


def interaction(browser: Browser, folder: Path) -> None:
    ch.simulate(14_000, n_genes=14_000).write_h5ad(folder / "simulated.h5ad")
    with launched(folder / "simulated.h5ad", cache=folder / "large") as (_, address):
        board = Dashboard(browser.new_page(viewport=WINDOW), address).open("view=hierarchy").view("smooth")
        row("Gene switch, 14,000 simulated cells", gene_switches(board, CANVAS), "100 ms")
        row("Smoothing k slider", slider_steps(board, "k", CANVAS))
        row("Gene switch in Residuals, to all three plots", gene_switches(board.view("residuals"), plot(2)))
        row(
            "kBET k slider, to both plots",
            slider_steps(board.open("view=batch&batch_k=20"), "batch_k", plot(1)),
            "100 ms",
        )
        row("kBET α slider, to both plots", slider_steps(board, "alpha", plot(1), ("PageUp",)), "100 ms")
        level_changes(board, "14,000 simulated cells", (3, 2, 1))


def level_changes(board: Dashboard, cells: str, starts: tuple[int, ...]) -> None:
    for finest in starts:
        board.open(f"view=hierarchy&levels={finest}&levels=100")
        times = slider_steps(board, "levels", plot(0), ("ArrowLeft", "ArrowRight"))
        row(f"Level change, down to level {finest - 1}, {cells}", times[::2], "100 ms")


def main(real_file: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        heading()
        launches = [("bundled data", (), "5 s"), (real_file.name, (real_file,), "10 s")] if real_file else []
        for title, files, target in launches:
            caches = [folder / f"{len(files)} {run}" for run in range(3)]
            for kind, first in (("first launch after installing", True), ("restart", False)):
                times = [launch_to_picture(browser, *files, cache=cache, first_launch=first) for cache in caches]
                row(f"Launch to picture, {title}, {kind}", times, target)
        interaction(browser, folder)
        if real_file:
            with launched(real_file, cache=folder / "real") as (_, address):
                level_changes(Dashboard(browser.new_page(viewport=WINDOW), address), real_file.name, (2, 1))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
