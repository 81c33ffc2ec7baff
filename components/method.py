"""The answer to "How is this computed?"."""

from dash import dcc
from dash.development.base_component import Component


def explained(markdown: str) -> list[Component]:
    """Dash fetches its own copy of MathJax when this is first shown, and not before."""
    return [dcc.Markdown(markdown, mathjax=True, className="method")]
