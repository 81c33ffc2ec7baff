"""One hierarchy from many samples, whose labels have nothing to do with each other."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from cellhood.analysis.hierarchy.graphs import indicator
from cellhood.analysis.hierarchy.nesting import (
    Parents,
    count_groups,
    groups_of_cells,
    labels_from_parents,
    without_repeats,
)

_MOST_PASSES = 5


def consensus(samples: Sequence[Parents], pulse: Callable[[], None]) -> tuple[np.ndarray, sparse.csr_array]:
    """Levels x cells, and the share of the samples that put each cell in each of its finest groups.

    The samples have one depth. A cell takes its most frequent group, and a group the most frequent parent of its cells.
    """
    sampled = [sample[0] for sample in samples]
    votes = _aligned_votes(sampled, pulse)
    chosen, finest = np.unique(_most_voted(votes), return_inverse=True)
    parents = [finest]
    for level in range(1, len(samples[0])):
        sampled = [sample[level][below] for sample, below in zip(samples, sampled, strict=True)]
        pooled = indicator(groups_of_cells(parents)[-1]).T.tocsr() @ _aligned_votes(sampled, pulse)
        parents.append(np.unique(_most_voted(pooled), return_inverse=True)[1])
    labels = labels_from_parents(without_repeats(parents))
    column_of = np.empty_like(chosen)
    column_of[labels[0]] = chosen[finest]
    return labels, votes[:, column_of] / len(samples)


def _most_voted(votes: sparse.csr_array) -> np.ndarray:
    """Each row's largest column, the first among equals. No row is empty."""
    rows = np.repeat(np.arange(votes.shape[0]), np.diff(votes.indptr))
    return votes.indices[np.lexsort((votes.indices, -votes.data, rows))[votes.indptr[:-1]]]


def _aligned_votes(samples: Sequence[np.ndarray], pulse: Callable[[], None]) -> sparse.csr_array:
    """Cells x names: how many samples give each cell each name, after matching each sample's groups to the others'."""
    # Every group of every sample has a name of its own, to keep if it matches nothing.
    own_names = np.cumsum([0, *map(count_groups, samples)])
    width = int(own_names[-1])
    votes = sparse.csr_array((len(samples[0]), width), dtype=np.int64)
    names: dict[int, np.ndarray] = {}
    for _ in range(_MOST_PASSES):
        changed = False
        for number, labels in enumerate(samples):
            pulse()
            if number in names:
                votes -= indicator(names[number][labels], width)
            spare = indicator(np.arange(own_names[number], own_names[number + 1]), width)
            matched = _best_match(indicator(labels).T.tocsr() @ votes + spare / 1024)
            changed |= number not in names or not np.array_equal(matched, names[number])
            names[number] = matched
            votes += indicator(matched[labels], width)
        if not changed:
            break
    return votes


def _best_match(overlap: sparse.csr_array) -> np.ndarray:
    """A different column for each row, with the largest total."""
    used, columns = np.unique(overlap.indices, return_inverse=True)
    narrow = sparse.csr_array((overlap.data, columns.astype(np.int32), overlap.indptr.astype(np.int32)))
    return used[min_weight_full_bipartite_matching(narrow, maximize=True)[1]]
