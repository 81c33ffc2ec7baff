"""The Batch view: kBET's rates, and where it rejects."""

import numpy as np

from cellhood.analysis.arrays import Floats
from cellhood.analysis.batch.kbet import KbetResult
from cellhood.analysis.explorer.columns import Groups
from cellhood.components import palettes
from cellhood.components.colouring import by_group, entry, missing_entry
from cellhood.components.figure import Figure, axis, figure
from cellhood.components.palettes import Colours
from cellhood.components.scene import MISSING_CODE, Colouring, Layer, Plot, Scene
from cellhood.components.wording import counted, percent

VERDICT_COLOURS = Colours(("#8fc3ea", palettes.WARNING), ("#3f74a3", "#f08a3c"))


def scene(batches: Groups, result: KbetResult, pvalues: Floats, automatic: bool) -> Scene:
    """`pvalues` has one entry for each cell on the map, NaN where it was not tested."""
    params, notes = result.params, list(result.notes)
    if automatic:
        notes.insert(0, f"k = {params.k:,} is the size with the highest rejection rate.")
    if batches.n_missing:
        notes.append(f"Left out {counted(batches.n_missing, 'cell')} with no {batches.name}.")
    if result.outsiders and result.outsiders.adapted:
        outsiders = counted(len(result.outsiders.cells), "cell")
        notes.append(f"The expected batch shares leave out {outsiders} that no other neighbourhood holds.")
    layers = [Layer(batches.name, by_group(batches)), Layer("kBET", _verdicts(pvalues, params.alpha))]
    plot = Plot(f"Rejection rate in {params.n_repeats} draws of {params.test_size:,} cells", _boxplots(result))
    return Scene(_reading(batches.name, result), layers, [plot], notes)


def _verdicts(pvalues: Floats, alpha: float) -> Colouring:
    untested, rejected = np.isnan(pvalues), pvalues < alpha
    legend = [
        entry(VERDICT_COLOURS.css(1), f"rejected, p < {alpha:g} ({rejected.sum():,})"),
        entry(VERDICT_COLOURS.css(0), f"not rejected ({(pvalues >= alpha).sum():,})"),
        *missing_entry(int(untested.sum()), "not tested"),
    ]

    def describe(cell: int) -> str:
        if untested[cell]:
            return "not tested"
        return f"{'rejected' if rejected[cell] else 'not rejected'}, p {pvalues[cell]:.2g}"

    codes = np.where(untested, MISSING_CODE, rejected).astype(np.uint8)
    return Colouring(codes, VERDICT_COLOURS, False, legend, describe)


def _reading(column: str, result: KbetResult) -> str:
    excess = result.rejection_rate - max(result.expected_rate, result.params.alpha)
    verdict = "well mixed" if excess < 0.05 else "only partly mixed" if excess < 0.5 else "poorly mixed"
    return (
        f"kBET rejects {percent(result.rejection_rate)} of the neighbourhoods of {result.params.k:,} cells, against "
        f"{percent(result.expected_rate)} with shuffled labels: the groups of {column} are {verdict}."
    )


def _boxplots(result: KbetResult) -> Figure:
    boxes = [
        {
            "type": "box",
            "name": name,
            "x": result.stats[name.lower()].to_numpy(copy=True),
            "marker": {"color": colour, "size": 4},
            "line": {"width": 1.5},
            "hoverinfo": "skip",
        }
        for name, colour in (("Expected", palettes.NEUTRAL), ("Observed", palettes.WARNING))
    ]
    return figure(
        boxes,
        axis("Share of neighbourhoods rejected (lower is better mixed)", range=[-0.02, 1.02], dtick=0.1),
        {"showgrid": False},
        margin={"l": 76, "r": 16, "t": 4, "b": 44},
    )
