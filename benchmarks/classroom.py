"""A class on one server: visitors who each act every 2 s while a hierarchy is being fitted.

uv run python benchmarks/classroom.py [VISITORS ...]     # default: 30 and 100, for two minutes each

One visitor is recorded in Chromium. The others replay what that page fetched and posted, with their own settings.
"""

import http.client
import json
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.cookies import SimpleCookie
from pathlib import Path
from threading import Event, Thread
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import cellhood as ch

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from dashboard import Dashboard
from launching import launched

N_CELLS, SECONDS, EVERY_SECONDS = 14_000, 120, 2
# What a visitor may do in each view, beside switching the gene.
SLIDERS = {
    "smooth": {"k": range(5, 101)},
    "residuals": {"k": range(10, 61)},
    "batch": {"alpha": [step / 1000 for step in range(1, 200)], "repeats": range(10, 500, 10)},
}


@dataclass
class Recording:
    files: list[str] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)  # the first for a picture


@dataclass
class Tally:
    waits: list[float] = field(default_factory=list)  # of gene switches and slider moves
    loads: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # answers that hold another visitor's state


def record(port: int, token: str) -> Recording:
    """This also has the server compute what a class needs before it can start."""
    recording = Recording()

    def note(request: Any) -> None:
        if request.url.endswith("/answer"):
            recording.request = recording.request or request.post_data_json
        elif "token" not in request.url:
            recording.files.append(request.url.partition(str(port))[2])

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.on("request", note)
        board = Dashboard(page, f"http://127.0.0.1:{port}/").open(f"token={token}")
        board.view("residuals").view("batch").view("hierarchy")
    return recording


class Visitor:
    def __init__(self, number: int, port: int, token: str, recording: Recording, tally: Tally) -> None:
        self.name, self.recording, self.tally, self.token = f"visitor {number}.", recording, tally, token
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.cookies, self.random = SimpleCookie(), random.Random(number)
        self.have: dict[str, str] = {}
        self.parts: dict[str, str] = {}
        self.address = ""

    def fetch(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in self.cookies.items())
        headers = {"Cookie": cookie, "Accept-Encoding": "gzip", "Content-Type": "application/json"}
        self.connection.request("POST" if body else "GET", path, body and json.dumps(body).encode(), headers)
        response = self.connection.getresponse()
        for line in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(line)
        if response.status >= 400:
            self.tally.errors.append(f"{response.status} for {path}")
        return response.read()

    def show(self, changes: dict[str, Any], until: Event | None = None, **more: Any) -> None:
        """As page.js does: ask, and ask again for as long as the picture waits for a job."""
        address = urlencode(parse_qs(self.address) | changes, doseq=True)
        request = {"visitor": self.name, "before": self.address, "shown": self.address, "has_picture": True}
        while True:
            reply = json.loads(
                self.fetch("/answer", self.recording.request | request | more | {"address": address, "have": self.have})
            )
            for name, (digest, part) in reply["parts"].items():
                self.have[name], self.parts[name] = digest, json.dumps(part)
            self.address = address = reply["address"]
            if not reply["waiting"] or not reply["pollAfter"] or (until and until.is_set()):
                break
            more, request["before"] = {"is_poll": True}, address
            time.sleep(reply["pollAfter"] / 1000)
        if problem := json.loads(self.parts["problem"])["children"] or (reply["waiting"] and not reply["pollAfter"]):
            self.tally.errors.append(f"{problem} at {address}")

    def arrive(self) -> None:
        start = time.perf_counter()
        for path in (f"/?token={self.token}", *self.recording.files):
            self.fetch(path)
        self.show({})
        self.tally.loads.append(time.perf_counter() - start)
        # Every visitor labels the same cells in a column of the same name, each with their own label.
        self.show({"select": "cell_type=B"})
        self.show({}, commands=[{"name": "label", "address": self.address, "column": "mine", "label": self.name}])
        self.show({"select": "", "makeup": "mine"})

    def act(self, genes: list[str]) -> None:
        view = parse_qs(self.address)["view"][0]
        if self.random.random() < 0.1:
            return self.show({"view": self.random.choice(list(SLIDERS))})
        if view != "batch" and self.random.random() < 0.6:
            name, value = "gene", self.random.choice(genes)
            for typed in range(1, len(value) + 1):
                self.fetch("/matches", {"address": self.address, "search": value[:typed]})
            # A pause in typing fetches a picture in vain. The last one is timed as if Enter had come without any.
            self.fetch(
                "/answer", self.recording.request | {"address": self.address, "have": self.have, "search": value[:3]}
            )
            changes, more = {}, {"search": value}
        else:
            name = self.random.choice(list(SLIDERS[view]))
            changes, more = {name: (value := self.random.choice(SLIDERS[view][name]))}, {}
        start = time.perf_counter()
        self.show(changes, **more)
        self.tally.waits.append(time.perf_counter() - start)
        is_own = parse_qs(self.address).get(name, [str(value)]) == [str(value)]
        is_own &= name != "gene" or f'"{value}, ' in self.parts["map-0-title"]
        if not (is_own and self.parts["bars"].count("visitor ") == self.parts["bars"].count(self.name) > 0):
            self.tally.strays.append(self.address)
        return None

    def attend(self, genes: list[str], seconds: float) -> None:
        try:
            time.sleep(self.random.uniform(0, 10))
            self.arrive()
            end = (due := time.monotonic()) + seconds
            while (due := due + EVERY_SECONDS) < end:
                time.sleep(max(due - time.monotonic(), 0))
                self.act(genes)
        except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
            self.tally.errors.append(repr(error))


def keep_fitting(teacher: Visitor, over: Event, finished: list[float], settings: list[dict[str, Any]]) -> None:
    teacher.arrive()
    while not over.is_set():
        teacher.show({"view": "hierarchy", **settings.pop()}, over)
        finished.append(time.monotonic())


def main(class_sizes: list[int]) -> None:
    adata = ch.simulate(N_CELLS, n_genes=N_CELLS)
    genes = list(adata.var_names[np.argsort(-adata.X.getnnz(axis=0))[:2000]])
    fits = [{"n_pcs": n, "fit": f"corrected-{seed}"} for n in range(5, 51) for seed in range(3) if n != 30]
    with tempfile.TemporaryDirectory() as name:
        adata.write_h5ad(file := Path(name) / "simulated.h5ad")
        with launched(file, "--host", "0.0.0.0", cache=Path(name)) as (server, link):
            port, token = urlsplit(link).port, link.rpartition("=")[2]
            recording = record(port, token)
            print("| Visitors | Actions | Median | 95% | Slowest | Page load | Errors | Mixed up | Fits | Memory |")
            print("|---" * 10 + "|")
            for size in class_sizes:
                tally, over, finished = Tally(), Event(), []
                teacher = Visitor(-1, port, token, recording, tally)
                (fitting := Thread(target=keep_fitting, args=(teacher, over, finished, fits))).start()
                with ThreadPoolExecutor(size) as pool:
                    visitors = [Visitor(number, port, token, recording, tally) for number in range(size)]
                    list(pool.map(lambda visitor: visitor.attend(genes, SECONDS), visitors))
                processes = [own := psutil.Process(server.pid), *own.children(recursive=True)]
                memory = sum(process.memory_info().rss for process in processes) / 1e9
                n_fits = len(finished) if fitting.is_alive() else "stopped"
                over.set()
                fitting.join()
                waits = " | ".join(f"{1000 * wait:,.0f} ms" for wait in np.quantile(tally.waits, [0.5, 0.95, 1]))
                print(
                    f"| {size} | {len(tally.waits):,} | {waits} | {np.median(tally.loads):.2f} s | "
                    f"{len(tally.errors)} | {len(tally.strays)} | {n_fits} | {memory:.1f} GB |",
                    *tally.errors[:3],
                    *tally.strays[:3],
                    flush=True,
                )


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [30, 100])
