"""The one exchange between page and server: a view state goes up, and the parts that changed come back."""

from typing import Annotated, Any

import orjson
import xxhash
from pydantic import BaseModel, Field

from cellhood.analysis.explorer.edits import after_edit
from cellhood.analysis.explorer.explorer import Explorer
from cellhood.analysis.explorer.settle import Notice, settle
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import Text, ViewState
from cellhood.analysis.jobs.job import Visitor
from cellhood.callbacks.picture import picture
from cellhood.components import genes
from cellhood.components.parts import Keyed, Parts

_JOB_POLL_MS, _SIDE_POLL_MS = 80, 400


class Request(BaseModel):
    serial: int = 0
    address: Annotated[str, Field(max_length=100_000)] = ""
    before: Annotated[str, Field(max_length=100_000)] | None = None
    search: Annotated[str, Field(max_length=20_000)] = ""
    visitor: Text = ""
    cancelled: frozenset[Text] = frozenset()
    retry: Text = ""
    is_poll: bool = False
    has_picture: bool = False
    have: dict[str, str] = {}  # the digest of each part on the page

    def open(self, explorer: Explorer) -> tuple[Space, list[Notice]]:
        state, faults = ViewState.from_address(self.address)
        if self.before is not None:
            state = after_edit(state, ViewState.from_address(self.before)[0])
        state, notices = settle(state, explorer.dataset, self.search)
        return Space(explorer, state, Visitor(self.visitor, self.cancelled)), [*map(Notice, faults), *notices]


def answer(explorer: Explorer, request: Request) -> dict[str, Any]:
    if request.retry:
        explorer.jobs.forget_failure(request.retry)
    space, notices = request.open(explorer)
    shown = picture(space, request.has_picture)
    explorer.jobs.release_others(space.visitor)
    if not request.is_poll:
        shown.parts["notices"] = {"children": genes.notices(notices)}
    running = [status is not None and status.state == "running" for status in (shown.job, shown.side_job)]
    return {
        "serial": request.serial,
        "address": space.asked.address(),
        "parts": _changed(shown.parts, request.have),
        "waiting": shown.job is not None,
        "pollAfter": _JOB_POLL_MS if running[0] else _SIDE_POLL_MS if running[1] else None,
    }


def _changed(parts: Parts, have: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The digest and the JSON of each part that the page lacks."""
    changed = {}
    for name, part in parts.items():
        if isinstance(part, Keyed):
            if have.get(name) != part.key:
                changed[name] = part.key, _json(part.build()).decode()
        elif have.get(name) != (digest := xxhash.xxh3_64_hexdigest(encoded := _json(part))):
            changed[name] = digest, encoded.decode()
    return changed


def _json(part: dict[str, Any]) -> bytes:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(part, default=lambda component: component.to_plotly_json(), option=options)
