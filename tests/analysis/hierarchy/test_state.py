import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellhood.analysis.hierarchy.graphs import simple_graph
from cellhood.analysis.hierarchy.kernels import GREEDY, join, joining_cost, pick_up
from cellhood.analysis.hierarchy.layout import CELL_LEVEL, NONE
from cellhood.analysis.hierarchy.length import Model
from cellhood.analysis.hierarchy.nesting import count_groups, with_new_root
from cellhood.analysis.hierarchy.search import Search
from cellhood.analysis.hierarchy.state import build_state, nodes_at, read_parents


def random_hierarchy(cells, depth, rng):
    parents, items = [], cells
    for _ in range(depth):
        parents.append(np.unique(rng.integers(items, size=items), return_inverse=True)[1])
        items = count_groups(parents[-1])
    return with_new_root(parents)


def random_change(state, rng):
    """A node, and targets for it: every merge, every move, and a move to a new group."""
    level = rng.integers(CELL_LEVEL, len(state.levels) - 1)
    node = rng.choice(nodes_at(state, level))
    spare = state.nodes["first_child"][state.levels["spares"][level + 1]]
    targets = [*nodes_at(state, level + 1), spare, *(nodes_at(state, level) if level != CELL_LEVEL else [])]
    return node, [target for target in targets if target not in (NONE, node, state.nodes["parent"][node])]


@settings(max_examples=60)
@given(
    cells=st.integers(2, 30),
    density=st.sampled_from([0.0, 0.05, 0.3, 1.0]),
    depth=st.integers(1, 4),
    degree_corrected=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_each_cost_matches_a_full_recomputation(planted_graph, cells, density, depth, degree_corrected, seed):
    rng = np.random.default_rng(seed)
    model = Model(simple_graph(planted_graph(np.zeros(cells, int), [[density]], seed)), degree_corrected)
    parents = random_hierarchy(cells, depth, rng)
    state = build_state(model, parents, rng)
    length = model.length(parents)
    for _ in range(40):
        node, targets = random_change(state, rng)
        if targets:
            pick_up(state, node)
            # Pricing the other targets must not disturb the chosen one.
            costs = [joining_cost(state, node, target, np.inf) for target in targets]
            chosen = rng.integers(len(targets))
            assert joining_cost(state, node, targets[chosen], 1.0) in (costs[chosen], np.inf)
            # The change must count for itself the upper levels' links that the pricing happened to leave behind.
            if rng.random() < 0.5:
                pick_up(state, node)
            join(state, node, targets[chosen])
            before, length = length, model.length(read_parents(state))
            assert costs[chosen] == pytest.approx(length - before, abs=1e-9)


def test_pricing_stops_at_the_limit_but_not_before_a_merge_shows_its_saving(planted_graph):
    labels = np.repeat(np.arange(2), 40)
    model = Model(simple_graph(planted_graph(labels, 0.02 + 0.5 * np.eye(2))), degree_corrected=True)
    # Each planted group starts in tenths, which share a parent.
    state = build_state(model, with_new_root([np.arange(80) // 4, np.arange(20) // 10]), np.random.default_rng(0))
    groups = nodes_at(state, 0)
    pick_up(state, 0)
    assert 0 < joining_cost(state, 0, groups[-1], np.inf) < np.inf
    assert joining_cost(state, 0, groups[-1], 0.0) == np.inf
    pick_up(state, groups[0])
    assert joining_cost(state, groups[0], groups[1], 0.0) == joining_cost(state, groups[0], groups[1], np.inf) < 0


@pytest.mark.parametrize("degree_corrected", [True, False])
def test_search_steps_report_their_cost(planted_graph, degree_corrected):
    # Dense enough that the groups' degrees pass the end of the table of q.
    labels = np.repeat(np.arange(4), 150)
    model = Model(simple_graph(planted_graph(labels, 0.02 + 0.3 * np.eye(4))), degree_corrected)
    rng = np.random.default_rng(0)
    # Two planted groups start as one, and the others in thirds.
    start = np.where(labels < 2, 0, 3 * labels - 5 + np.arange(600) % 3)
    parents = with_new_root([start, np.arange(7) % 3])
    search = Search(model, parents, rng)
    steps = [
        lambda: search.split(0),
        lambda: search.move(0, GREEDY, 5),
        lambda: search.merge(0),
        lambda: search.move(CELL_LEVEL, 0.01, 1),
    ]
    for step in steps:
        before = search.change
        step()
        assert search.change != before
        after = model.length(read_parents(search.state))
        assert model.length(parents) + search.change == pytest.approx(after, rel=1e-12)
