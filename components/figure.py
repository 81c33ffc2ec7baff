"""What all plots share. Figures are plain dicts, since plotly's own classes cost tens of milliseconds each."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellhood.analysis.arrays import Floats
from cellhood.components import palettes

Figure = dict[str, Any]


def figure(traces: list[dict[str, Any]], xaxis: dict[str, Any], yaxis: dict[str, Any], **layout: Any) -> Figure:
    """The colours of text and grid lines come from the style sheet, so that they follow the theme."""
    return {
        "data": traces,
        "layout": {
            "xaxis": {"fixedrange": True, "zeroline": False, **xaxis},
            "yaxis": {"fixedrange": True, "zeroline": False, **yaxis},
            "margin": {"l": 54, "r": 16, "t": 8, "b": 44},
            "font": {"family": "Inter, system-ui, sans-serif", "size": 12},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "showlegend": False,
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": "#1c2330", "bordercolor": "#1c2330", "font": {"color": "#fff", "size": 12}},
            "dragmode": False,
            **layout,
        },
    }


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8, "font": {"size": 12}}, **settings}


def plain(text: str) -> str:
    """Users' text for a label or `hovertext`; plotly would otherwise read tags and links in it."""
    return html.escape(text, quote=False)


def reference_line(x: Sequence[float] | Floats, y: Sequence[float] | Floats, **line: Any) -> dict[str, Any]:
    style = {"color": palettes.NEUTRAL, "dash": "dash", "width": 1.5, **line}
    return {"x": x, "y": y, "mode": "lines", "line": style, "hoverinfo": "skip"}


def ringed(x: float, y: float) -> dict[str, Any]:
    """A ring round the point that is in force."""
    marker = {"symbol": "circle-open", "size": 15, "color": palettes.WARNING, "line": {"width": 2}}
    return {"x": [x], "y": [y], "mode": "markers", "marker": marker, "hoverinfo": "skip", "showlegend": False}


def density(x: Floats, y: Floats, n_bins: tuple[int, int] = (56, 44)) -> dict[str, Any]:
    """Any number of cells as coloured squares. A square that holds a single cell is still plain to see."""
    counts, x_edges, y_edges = np.histogram2d(x, y, n_bins)
    colours = palettes.MEASURE.light
    return {
        "type": "heatmap",
        "x": x_edges,
        "y": y_edges,
        "z": np.log10(np.where(counts > 0, counts, np.nan)).T.round(2).copy(),
        "zmin": 0,
        "colorscale": [[stop, colour] for stop, colour in zip(np.linspace(0, 1, len(colours)), colours, strict=True)],
        "showscale": False,
        "hoverinfo": "skip",
    }


DENSITY_NOTE = "In the plots of squares, blue is one cell and yellow is many."
# For a figure whose traces have names.
LEGEND_ON_TOP: dict[str, Any] = {
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemclick": False, "itemdoubleclick": False},
}
