import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cellhood.analysis.hierarchy.tree import Tree
from cellhood.components import hierarchy


def random_tree(seed, n_groups):
    """Groups in tree order are runs of cells, with each level's cuts among those of the level below."""
    random = np.random.default_rng(seed)
    cuts = random.choice(np.arange(1, 900), n_groups - 1, replace=False)
    kept = sorted({n_groups - 1, n_groups // 4, n_groups // 20, 0} & set(range(n_groups)), reverse=True)
    return Tree(np.array([np.searchsorted(np.sort(cuts[:count]), np.arange(900), "right") for count in kept]), 0.0)


@given(seed=st.integers(0, 100), n_groups=st.integers(8, 400))
def test_ribbons_never_cross_and_stay_in_the_plot(seed, n_groups):
    tree = random_tree(seed, n_groups)
    traces = hierarchy.scene(tree, (0, 1), None, None).plots[0].figure["data"]
    outlines = np.concatenate([trace["y"].reshape(-1, 27) for trace in traces if trace.get("fill")])
    outlines = outlines[np.argsort(outlines[:, 12])]
    upper, lower = outlines[:, :13], outlines[:, 25:12:-1]
    assert len(outlines) == n_groups
    assert (upper[1:] >= lower[:-1] - 2e-4).all()
    assert (lower > upper).all()
    assert 0 <= upper.min() < lower.max() <= 1


def test_one_group_is_drawn_and_explained():
    scene = hierarchy.scene(random_tree(0, 1), (3, 7), None, None)
    assert "finds no groups" in scene.sentence
    assert len(scene.plots[0].figure["data"][0]["y"]) == 1
