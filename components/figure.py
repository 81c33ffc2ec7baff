"""What all plots share. Figures are plain dicts, since plotly's own classes cost tens of milliseconds each."""

import html
from typing import Any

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
