"""Spreading kernels over the cores without letting the number of cores change a result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from cellhood.analysis.progress import Progress, quiet

THREADS = min(os.cpu_count() or 1, 16)


def for_each_block(
    work: Callable[[slice], object], size: int, block: int, *, stage: str = "", progress: Progress = quiet
) -> None:
    """Run `work` on consecutive slices of `range(size)`. Each call must write only to its own part of the output."""
    blocks = [slice(start, min(start + block, size)) for start in range(0, size, block)]
    pool = ThreadPoolExecutor(THREADS)
    try:
        for finished, _ in enumerate(pool.map(work, blocks), start=1):
            progress(stage, finished / len(blocks))
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS splits its sums by the number of threads, and UMAP would amplify the change in the last digit."""
    return threadpool_limits(1, user_api="blas")
