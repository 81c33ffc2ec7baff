"""What a fit of the nested block model returns."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class HierarchyFit:
    """Nested groups of cells, and the description length of the graph under them in nats (lower is better).

    `levels` has a row a cell and columns `level_0`, `level_1`, ... from the finest groups to the one-group root, with
    strictly fewer groups at each. Groups are numbered from 0 in tree order: the children of one parent are
    consecutive, parents keep their order, and siblings with more cells come first.
    """

    levels: pd.DataFrame
    description_length: float
    degree_corrected: bool
