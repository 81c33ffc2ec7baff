"""Timing and the table that every benchmark prints."""

import statistics
import time
from collections.abc import Callable, Sequence


def seconds(work: Callable[[], object], repeats: int = 5) -> list[float]:
    """Wall times of `work`, after one run that warms it up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


def heading() -> None:
    print("| What | Median | Range | Target |\n| --- | --- | --- | --- |")


def row(what: str, times: Sequence[float], target: str = "") -> float:
    """Print one line of the table, and return the median."""
    median = statistics.median(times)
    scale, unit = (1000, "ms") if median < 1 else (1, "s")
    spread = f"{min(times) * scale:.3g} to {max(times) * scale:.3g}" if len(times) > 1 else "one run"
    print(f"| {what} | {median * scale:.3g} {unit} | {spread} | {target} |", flush=True)
    return median
