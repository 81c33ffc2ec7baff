"""The Residuals view: where neighbours fail to predict a cell's count."""

from dataclasses import replace

import numpy as np
from scipy import special

from cellhood.analysis.arrays import Floats
from cellhood.analysis.smoothing.residuals import LEAST_COUNTS_TO_FIT, Residuals
from cellhood.analysis.smoothing.uniformity import QQ, SMALLEST_PROBABILITY, minus_log10, uniform_qq
from cellhood.components import palettes
from cellhood.components.colouring import by_value, number
from cellhood.components.figure import Figure, axis, figure
from cellhood.components.scene import Layer, Plot, Scene
from cellhood.components.wording import counted

_BINS = 20
_RARE = 0.001
_COLOUR_LIMIT = 4
_SOURCES = {
    "given": "as chosen",
    "fitted": "fitted to this gene",
    "default": f"a default, since fewer than {LEAST_COUNTS_TO_FIT} counts cannot be fitted",
}


def scene(gene: str, result: Residuals, measure: str, k: int) -> Scene:
    notes = [
        f"Each count is predicted from the {k} nearest other cells by a negative binomial with dispersion "
        f"{result.dispersion:.2g} ({_SOURCES[result.dispersion_source]})."
    ]
    if beyond := int((result.tail < SMALLEST_PROBABILITY).sum()):
        notes.append(f"Tail probabilities below 1e-300 are drawn at that value ({counted(beyond, 'cell')}).")
    plots = [
        Plot("Histogram of tail probabilities", _histogram(result.tail)),
        Plot("QQ plot, with its 95% band", _qq_plot(uniform_qq(result.tail), result)),
    ]
    return Scene(_reading(gene, result), [_layer(gene, result, measure)], plots, notes)


def _layer(gene: str, result: Residuals, measure: str) -> Layer:
    if measure == "residual":
        title = f"{gene}, residual"
        unit = "Pearson residual"
        colouring = by_value(result.residual, -_COLOUR_LIMIT, _COLOUR_LIMIT, unit, palettes.DIVERGING)
    else:
        title = f"{gene}, surprise"
        colouring = by_value(minus_log10(result.pvalue), 0, _COLOUR_LIMIT, "−log₁₀ p, two-sided")

    def describe(cell: int) -> str:
        return (
            f"{_against_expected(result, cell)}; residual {number(result.residual[cell])}, p {result.pvalue[cell]:.2g}"
        )

    return Layer(title, replace(colouring, describe=describe))


def _against_expected(result: Residuals, cell: int) -> str:
    return f"count {result.count[cell]:,.0f}, expected {number(result.expected[cell])}"


def _reading(gene: str, result: Residuals) -> str:
    if not result.count.any():
        return f"{gene} has no counts in these cells, so there is nothing to check."
    rare, by_chance = int((result.tail < _RARE).sum()), _RARE * len(result.tail)
    too_many = rare > 0 and special.pdtrc(rare - 1, by_chance) < 0.01
    too_far = result.tail.min() * len(result.tail) < 0.01
    verdict = "the smoother misses something in some of them" if too_many or too_far else "chance can explain that"
    return (
        f"{gene} is far above its neighbours’ prediction (p < {_RARE}) in {counted(rare, 'cell')}, "
        f"where chance alone would give about {by_chance:.2g}: {verdict}."
    )


def _histogram(tail: Floats) -> Figure:
    heights, edges = np.histogram(tail, _BINS, (0, 1))
    bars = {
        "type": "bar",
        "x": (edges[:-1] + edges[1:]) / 2,
        "y": heights,
        "marker": {"color": palettes.ACCENT},
        "hovertemplate": "%{y:,} cells<extra></extra>",
    }
    level = len(tail) / _BINS
    return figure(
        [bars, _reference([0, 1], [level, level])],
        axis("Tail probability (flat if the model is right)", range=[0, 1], showgrid=False),
        axis("Cells"),
        bargap=0.06,
    )


def _qq_plot(qq: QQ, result: Residuals) -> Figure:
    band = {
        "x": np.concatenate([qq.expected, qq.expected[::-1]]).round(3),
        "y": np.concatenate([qq.band_low, qq.band_high[::-1]]).round(3),
        "mode": "none",
        "fill": "toself",
        "fillcolor": palettes.NEUTRAL + "40",
        "hoverinfo": "skip",
    }
    points = {
        "x": qq.expected.round(4),
        "y": qq.observed.round(4),
        "name": "cells",
        "mode": "markers",
        "marker": {"color": palettes.ACCENT, "size": 5},
        "hovertext": [_against_expected(result, cell) for cell in qq.cells],
        "hoverinfo": "text",
    }
    ends = [0, float(qq.expected[0])]
    return figure(
        [band, _reference(ends, ends), points],
        axis("Expected −log₁₀ tail probability", rangemode="tozero"),
        axis("Observed", rangemode="tozero"),
    )


def _reference(x: list[float], y: list[float]) -> dict[str, object]:
    line = {"color": palettes.NEUTRAL, "dash": "dash", "width": 1.5}
    return {"x": x, "y": y, "mode": "lines", "line": line, "hoverinfo": "skip"}
