"""graph-tool's nested block model."""

from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness.child import Steps, timed

WARM_UP_CELLS = 300


def fits(graph: str, seeds: int, refines: bool) -> Steps:
    import graph_tool
    from graph_tool.all import NestedBlockState, minimize_nested_blockmodel_dl

    def network_of(matrix: sparse.csr_array) -> Any:
        network = graph_tool.Graph(directed=False)
        network.add_vertex(matrix.shape[0])
        network.add_edge_list(np.transpose(sparse.triu(matrix).nonzero()))
        return network

    def rooted(state: Any) -> Any:
        """Only hierarchies that end in one group can be compared."""
        return NestedBlockState(network, bs=[*state.get_bs(), np.zeros(state.get_bs()[-1].max() + 1, int)])

    matrix = sparse.load_npz(graph)
    minimize_nested_blockmodel_dl(network_of(matrix[:WARM_UP_CELLS][:, :WARM_UP_CELLS]))  # the first fit builds tables
    network, states, found = network_of(matrix), [], {"seconds": [], "lengths": [], "refined": []}
    for seed in range(1, seeds + 1):  # its seed 0 means unseeded
        graph_tool.seed_rng(seed)
        np.random.seed(seed)  # noqa: NPY002
        found["seconds"] += timed(lambda: states.append(minimize_nested_blockmodel_dl(network)), 1)["seconds"]
        found["lengths"].append(rooted(states[-1]).entropy())
        if refines:
            for _ in range(30):
                states[-1].multiflip_mcmc_sweep(beta=np.inf, niter=10)
            found["refined"].append(rooted(states[-1]).entropy())
    return {"fit": found}
