"""Counting the batches in every neighbourhood, without a cells x k table."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from cellhood.analysis.arrays import Floats, Integers
from cellhood.analysis.batch.curve import MIN_K, MixingCurve, chi_square
from cellhood.analysis.compiled import kernel
from cellhood.analysis.errors import InputError, require_whole
from cellhood.analysis.neighbours.exact import visit_neighbours
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.progress import Progress, quiet

# Past either limit a seeded sample of the cells is tested, each still against all cells.
MAX_PAIRS = 50_000**2
MAX_STORED_COUNTS = 100_000_000
_LEAST_SAMPLE = 2500
_SHUFFLES = 3


def mixing_curve(
    points: Floats,
    codes: Integers,
    sizes: Sequence[int],
    *,
    shuffled: Integers | None = None,
    seed: int = 0,
    progress: Progress = quiet,
) -> MixingCurve:
    """Count each neighbourhood's batches at every size, for the real labels and for `shuffled` ones (a row each)."""
    n_cells, n_batches = len(codes), int(codes.max()) + 1
    if n_cells <= MIN_K:
        raise InputError(f"kBET needs more than {MIN_K} cells and there are only {n_cells}; use more cells.")
    for size in sizes:
        require_whole("k", size, MIN_K, n_cells - 1)
    random = np.random.default_rng(seed)
    if shuffled is None:
        shuffled = np.array([random.permutation(codes) for _ in range(_SHUFFLES)])
    labellings = np.ascontiguousarray(np.vstack([codes, shuffled]).T, dtype=np.int32)
    n_tested = max(_LEAST_SAMPLE, min(MAX_PAIRS // n_cells, MAX_STORED_COUNTS // (len(sizes) * n_batches)))
    tested = np.arange(n_cells) if n_tested >= n_cells else np.sort(random.choice(n_cells, n_tested, replace=False))

    curve = MixingCurve(
        sizes=np.array(sizes, np.int64),
        codes=codes,
        tested=tested,
        counts=np.empty((len(sizes), len(tested), n_batches), np.min_scalar_type(sizes[-1])),
        statistics=np.empty((len(sizes), labellings.shape[1], len(tested))),
        needed_size=np.full(n_cells, n_cells, np.int32),
    )
    shares = np.bincount(codes) / n_cells
    merging = Lock()

    def count(block: slice, found: Neighbours) -> None:
        counts = np.zeros((len(sizes), labellings.shape[1], len(found.indices), n_batches), np.int32)
        needed = np.full(n_cells, n_cells, np.int32)
        _count_batches(tested[block], found.indices, labellings, curve.sizes, counts, needed)
        curve.counts[:, block] = counts[:, 0]
        curve.statistics[:, :, block] = chi_square(counts, shares)
        with merging:
            np.minimum(curve.needed_size, needed, out=curve.needed_size)

    visit_neighbours(points, tested, sizes[-1] - 1, count, stage="Counting batches", progress=progress)
    return curve


@kernel
def _count_batches(
    cells: Integers, others: Integers, labellings: Integers, sizes: Integers, counts: Integers, needed: Integers
) -> None:
    n_labellings, n_batches = counts.shape[1], counts.shape[3]
    for row in range(len(cells)):
        running = np.zeros((n_labellings, n_batches), np.int32)
        for labelling in range(n_labellings):
            running[labelling, labellings[cells[row], labelling]] = 1
        size = 1
        for step in range(len(sizes)):
            while size < sizes[step]:
                other = others[row, size - 1]
                size += 1
                needed[other] = min(needed[other], size)
                for labelling in range(n_labellings):
                    running[labelling, labellings[other, labelling]] += 1
            for labelling in range(n_labellings):
                for batch in range(n_batches):
                    counts[step, labelling, row, batch] = running[labelling, batch]
