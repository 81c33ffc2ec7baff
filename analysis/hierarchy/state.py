"""Putting a hierarchy into a `State`, and reading it back."""

import numpy as np
from scipy.special import gammaln

from cellhood.analysis.hierarchy.graphs import edge_counts, group_graph
from cellhood.analysis.hierarchy.kernels import fill
from cellhood.analysis.hierarchy.layout import CELL_LEVEL, LEVEL, NODE, NONE, PAIR, TALLY, State
from cellhood.analysis.hierarchy.length import Model
from cellhood.analysis.hierarchy.nesting import Parents, count_groups


def build_state(model: Model, parents: Parents, rng: np.random.Generator) -> State:
    """Every level but the root gets room for at least twice its groups. The number of levels is fixed."""
    graph, cells = model.graph, len(parents[0])
    used = np.array([count_groups(parent) for parent in parents])
    room = np.append(2 * used[:-1] + 8, 1)
    starts = cells + np.append(0, np.cumsum(room))
    levels = np.zeros(len(parents), LEVEL)
    levels["groups"], levels["spares"] = used, starts[-1] + np.arange(len(parents))

    nodes = np.zeros(starts[-1] + len(parents), NODE)
    for field in ("parent", "first_pair", "first_child"):
        nodes[field] = NONE
    nodes["level"][:cells] = CELL_LEVEL
    nodes["level"][cells : starts[-1]] = np.repeat(np.arange(len(parents)), room)
    nodes["level"][starts[-1] :] = len(parents)
    nodes["degree"][: starts[1]] = np.append(model.degrees, np.bincount(parents[0], model.degrees, room[0]))
    nodes["histogram"][: starts[1]] = np.append(model.degree_ranks, np.arange(room[0]))
    histograms = np.zeros((room[0], count_groups(model.degree_ranks)), np.int32)
    np.add.at(histograms, (parents[0], model.degree_ranks), 1)

    node_parents = np.full(len(nodes), NONE, np.int64)
    counts, groups = [], graph
    for level, parent in enumerate(parents):
        start, below = starts[level], starts[level - 1] if level else 0
        node_parents[below : below + len(parent)] = start + parent
        node_parents[start + used[level] : starts[level + 1]] = levels["spares"][level]
        groups = group_graph(groups, parent)
        first, second, edges = edge_counts(groups)
        counts.append(np.column_stack([start + first, start + second, edges]))
    all_counts = np.concatenate(counts)

    # A level has no more entries than edge ends, and a change in progress adds at most two. Unwritten pages are free.
    most_pairs = np.minimum(room**2, graph.nnz).sum() + 2
    state = State(
        offsets=graph.indptr.astype(np.int64),
        neighbours=graph.indices.astype(np.int32, copy=False),
        degree_corrected=bool(model.degree_corrected),
        log_factorials=gammaln(np.arange(cells + min(graph.nnz, 100_000) + 1) + 1),
        q_table=model.q_table,
        nodes=nodes,
        levels=levels,
        pairs=np.empty(most_pairs, PAIR),
        buckets=np.full(1 << (6 * len(all_counts) + cells).bit_length(), NONE, np.int32),
        histograms=histograms,
        linked=np.empty(room.sum() + 1, np.int64),
        tally=np.array([(0, NONE, 0, 0, 0, rng.integers(2**63))], TALLY),
    )
    fill(state, node_parents, all_counts)
    return state


def nodes_at(state: State, level: int) -> np.ndarray:
    """The cells, or a level's groups that are in use."""
    if level == CELL_LEVEL:
        return np.arange(len(state.offsets) - 1)
    cells = len(state.offsets) - 1
    groups = state.nodes[cells:]
    return cells + np.flatnonzero((groups["level"] == level) & (groups["children"] > 0))


def read_parents(state: State) -> Parents:
    return [
        np.searchsorted(nodes_at(state, level), state.nodes["parent"][nodes_at(state, level - 1)])
        for level in range(len(state.levels))
    ]
