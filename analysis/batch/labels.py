"""Batch labels as integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cellhood.analysis.arrays import Integers
from cellhood.analysis.errors import InputError

MAX_BATCHES = 1000


@dataclass(frozen=True)
class Batches:
    """Numbered in order of first appearance, so that no result depends on the labels' names, type or order."""

    codes: Integers
    names: list[Any]

    @classmethod
    def from_labels(cls, labels: Any) -> "Batches":
        if np.ndim(labels) != 1:
            raise InputError("The batch labels must be one label a cell; pass a list, an array or a column.")
        codes, names = pd.factorize(pd.Series(labels))
        if missing := int((codes < 0).sum()):
            raise InputError(f"{missing:,} cells have no batch label; label them or drop them first.")
        if len(names) < 2:
            raise InputError(
                "kBET compares batches, and these cells are all in one; choose another batch column or more cells."
            )
        if len(names) > min(MAX_BATCHES, len(codes) // 2):
            raise InputError(
                f"There are {len(names):,} different labels for {len(codes):,} cells, too many to be batches; "
                "choose a column such as the sample or the donor."
            )
        return cls(codes.astype(np.int32), list(names))
