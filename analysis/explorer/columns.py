"""Cell columns in the two forms that the page can show."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from cellhood.analysis.arrays import Floats, Integers

# Up to this many whole numbers are labels, such as batch 1, 2 and 3; more, if the name says so.
_MOST_NUMBERED_GROUPS = 30
MOST_LISTED_GROUPS = 200
# Names that suggest a role, the most telling first.
CELL_TYPE_NAMES = (r"^cell.?types?$", r"cell.?type(?!.*_id$)", "annotation", "cell.?line", "cluster|leiden|louvain")
CONDITION_NAMES = ("^stim|condition|treat", "^label$|disease|genotype|^group$|status")
DONOR_NAMES = ("donor|patient|individual|subject", "replicate|mouse")
BATCH_NAMES = ("batch", r"sample|orig.ident|library|^lane$|^run$", CONDITION_NAMES[0], *DONOR_NAMES)
CONTROL_LABELS = r"ctrl|control|^un|^wt$|wild|healthy|normal|vehicle|mock|dmso"


@dataclass(frozen=True)
class Groups:
    name: str
    codes: Integers  # positions in `labels`; -1 is missing
    labels: list[str]

    def of(self, cells: Integers) -> "Groups":
        """Labels keep their positions, and so their colours, in every subset."""
        return Groups(self.name, self.codes[cells], self.labels)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    @property
    def present(self) -> list[str]:
        return [self.labels[code] for code in np.flatnonzero(self.sizes)]

    @property
    def n_missing(self) -> int:
        return len(self.codes) - int(self.sizes.sum())

    def token(self, code: int) -> str:
        """How an address names one group. Only its first "=" separates the column from the label."""
        return f"{self.name.replace('%', '%25').replace('=', '%3D')}={self.labels[code]}"


@dataclass(frozen=True)
class Measure:
    name: str
    values: Floats  # NaN is missing

    def of(self, cells: Integers) -> "Measure":
        return Measure(self.name, self.values[cells])


def as_column(name: str, series: pd.Series) -> Groups | Measure:
    if types.is_integer_dtype(series) or types.is_float_dtype(series):
        values = series.to_numpy(np.float64, na_value=np.nan)
        values = np.where(np.isfinite(values), values, np.nan)
        distinct = pd.unique(values[~np.isnan(values)])
        has_role = any(re.search(pattern, name.lower()) for pattern in (*CELL_TYPE_NAMES, *BATCH_NAMES))
        if (
            len(distinct) > (MOST_LISTED_GROUPS if has_role else _MOST_NUMBERED_GROUPS)
            or (distinct != np.rint(distinct)).any()
        ):
            return Measure(name, values)
        codes, numbers = pd.factorize(values, sort=True)
        return Groups(name, codes, [f"{number:.0f}" for number in numbers])
    categories = pd.Categorical(series).remove_unused_categories()
    return Groups(name, categories.codes.astype(np.int32), [str(label) for label in categories.categories])


def named_like(patterns: Iterable[str], columns: Iterable[Groups]) -> Groups | None:
    """The column whose name best fits a role, among those that divide the cells into a few groups."""
    candidates = [column for column in columns if len(column.labels) <= MOST_LISTED_GROUPS]
    fitting = (column for pattern in patterns for column in candidates if re.search(pattern, column.name.lower()))
    return next((column for column in fitting if np.count_nonzero(column.sizes) > 1), None)
