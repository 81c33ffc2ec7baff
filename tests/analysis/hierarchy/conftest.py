import numpy as np
import pandas as pd
import pytest
from scipy import sparse


@pytest.fixture(scope="session")
def hierarchy_reference(shared):
    return shared / "reference" / "hierarchy"


@pytest.fixture(scope="session")
def reference_graph(hierarchy_reference):
    """Load a real neighbour graph by name, as its upper triangle."""

    def load(name):
        edges = pd.read_csv(hierarchy_reference / f"{name}_edges.csv.gz")
        cells = edges["j"].max() + 1
        return sparse.csr_array((np.ones(len(edges)), (edges["i"], edges["j"])), shape=(cells, cells))

    return load


@pytest.fixture(scope="session")
def planted_graph():
    """Draw a graph, as its upper triangle, from each cell's group and the chance of an edge between two groups."""

    def draw(labels, chances, seed=0):
        chance = np.asarray(chances)[np.ix_(labels, labels)]
        return sparse.csr_array(np.triu(np.random.default_rng(seed).random(chance.shape) < chance, 1))

    return draw
