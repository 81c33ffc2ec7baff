"""The Smooth view: a gene raw beside smoothed."""

from dataclasses import replace

from cellhood.analysis.arrays import Floats
from cellhood.analysis.counts import LOG_UNIT, log_normalise
from cellhood.analysis.explorer.columns import Groups, Measure
from cellhood.analysis.smoothing.smoothers import Method
from cellhood.components.colouring import by_value, column_layer, number
from cellhood.components.scene import Layer, Scene
from cellhood.components.wording import counted, percent

METHOD_NAMES: dict[Method, str] = {
    "pooled": "Pooled counts",
    "mean_of_logs": "Mean of logs",
    "shifted_tricube": "Shifted tricube",
    "tricube": "Tricube",
    "raw": "No smoothing",
}
_READINGS: dict[Method, str] = {
    "pooled": "pooling each cell’s counts with those of its {others} estimates its level in every cell.",
    "mean_of_logs": "averaging logs over each cell and its {others} fills the gaps, but runs low in shallow cells.",
    "shifted_tricube": "pooling each cell with its {others}, the nearer weighing more, estimates its level everywhere.",
    "tricube": "tricube weights over its {others} leave most of the weight on each cell itself, so little changes.",
    "raw": "choose a method to smooth it.",
}


def raw_layer(gene: str, counts: Floats, totals: Floats, at_least: float = 0) -> Layer:
    values = log_normalise(counts / totals)
    colouring = by_value(values, 0, max(values.max(), at_least) or 1, LOG_UNIT)

    def describe(cell: int) -> str:
        return f"{number(values[cell])} ({counts[cell]:,.0f} of {totals[cell]:,.0f} counts)"

    return Layer(f"{gene}, raw", replace(colouring, describe=describe))


def scene(
    gene: str,
    counts: Floats,
    totals: Floats,
    smoothed: Floats,
    method: Method,
    n_others: int,
    column: Groups | Measure | None,
) -> Scene:
    """Both maps share one colour scale. A `column` takes the place of the raw values."""

    highest = max(log_normalise(counts / totals).max(), smoothed.max()) or 1
    first = column_layer(column) if column else raw_layer(gene, counts, totals, highest)
    second = Layer(f"{gene}, {METHOD_NAMES[method].lower()}", by_value(smoothed, 0, highest, LOG_UNIT))
    if not counts.any():
        return Scene(f"{gene} has no counts in these cells, so there is nothing to smooth.", [first, second])
    reading = _READINGS[method].format(others=counted(n_others, "nearest neighbour"))
    return Scene(f"{gene} is detected in {percent((counts > 0).mean())} of the cells; {reading}", [first, second])
