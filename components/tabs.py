"""The tabs of each view, and the controls that each shows."""

from dataclasses import dataclass

from dash.development.base_component import Component

from cellhood.analysis.explorer import choices
from cellhood.analysis.explorer.state import TABS, ViewState
from cellhood.analysis.smoothing.smoothers import TAPERED
from cellhood.components.actions import option


@dataclass(frozen=True)
class Tab:
    label: str
    controls: str  # their names; all tabs also have "cells" and "n_pcs"
    has_genes: bool = False


_MAPPED = "space map order"
_KBET = "batch alpha subsample"
ALL_TABS = {
    "maps": Tab("Maps", f"method beside k width colour thin {_MAPPED}", True),
    "gallery": Tab("Gallery", f"method k width thin {_MAPPED}", True),
    "tuning": Tab("Choose k and PCs", "k holdout thin space", True),
    "pair": Tab("Gene against gene", "versus method k width thin space", True),
    "conditions": Tab("Between conditions", "condition reference treated shared k donor map order", True),
    "gene": Tab("One gene", f"model dispersion k measure plots holdout {_MAPPED}", True),
    "scan": Tab("All genes", f"model dispersion k measure {_MAPPED}"),
    "test": Tab("kBET", f"{_KBET} batch_k typed_k test_size repeats space map"),
    "clusters": Tab("Per cluster", f"{_KBET} cluster test_size repeats space"),
    "components": Tab("PCs and silhouette", "batch subsample space"),
    "spaces": Tab("Compare spaces", f"{_KBET} cluster batch_k typed_k"),
    "groups": Tab("Groups", f"levels paint compare shade fit {_MAPPED}"),
    "uncertainty": Tab("Uncertainty", f"level fit {_MAPPED}"),
    "fits": Tab("Compare fits", "fit space map"),
}


def tab_strip(state: ViewState) -> list[Component]:
    first = TABS[state.view][0]
    return [
        option(ALL_TABS[tab].label, tab == state.tab, "tab-button", tab="" if tab == first else tab, cell="")
        for tab in TABS[state.view]
    ]


def shown_controls(state: ViewState) -> set[str]:
    shown = {"cells", "n_pcs", *ALL_TABS[state.tab].controls.split()}
    if not {state.method, *(state.beside if "beside" in shown else ())} & set(TAPERED):
        shown.discard("width")
    needed = {
        "batch": "space" in shown and state.space in choices.INTEGRATIONS,
        "sampling": "subsample" in shown and state.subsample is not None,
        "resolution": "compare" in shown and state.compare == choices.LEIDEN,
    }
    return shown | {name for name, is_needed in needed.items() if is_needed}
