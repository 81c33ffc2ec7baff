"""The dialog that a page has open."""

from dash import html
from dash.development.base_component import Component

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.export.results import finished_parts
from cellhood.analysis.jobs.job import NotReadyError, Status
from cellhood.analysis.lessons.library import Library
from cellhood.analysis.storage.folder import SOLE_AUTHOR
from cellhood.callbacks.lessons import lessons_dialog, method_dialog
from cellhood.callbacks.request import Request
from cellhood.components import dialogs
from cellhood.components.code.script import script
from cellhood.components.scene import Properties, Scene

_TITLES = {
    "method": "How is this computed?",
    "code": "The code for this view",
    "export": "Export",
    "results": "Export",
    "share": "Share this view",
    "lessons": "Lessons",
}


def dialog_parts(request: Request, space: Space, scene: Scene, lessons: Library) -> tuple[Properties, list[Status]]:
    """With the jobs that it waits for."""
    if not request.dialog:
        return {}, []
    awaited: list[Status] = []
    try:
        body = _body(request, space, scene, lessons, awaited)
    except NotReadyError as error:
        body, awaited = [html.P(f"{error.status.title}: {error.status.state}.", role="status")], [error.status]
    except InputError as error:
        body = [html.P(str(error))]
    return {"dialog-title": {"children": _TITLES[request.dialog]}, "dialog-body": {"children": body}}, awaited


def _body(request: Request, space: Space, scene: Scene, lessons: Library, awaited: list[Status]) -> list[Component]:
    state = space.asked
    if request.dialog == "method":
        return method_dialog(space)
    if request.dialog == "lessons":
        return lessons_dialog(lessons, space)
    if request.dialog == "share":
        linked = [name for name, found in space.dataset.annotations.items() if found.link in state.annotations]
        return dialogs.share(f"{request.page}?{state.address()}", state, linked, space.explorer.author == SOLE_AUTHOR)
    if request.dialog == "code":
        return dialogs.code(script(space), state)
    return dialogs.export(scene, state, request.dialog == "results" and _results(space, awaited))


def _results(space: Space, awaited: list[Status]) -> Status | str | bool:
    try:
        finished_parts(space.variant())
    except NotReadyError as error:
        awaited.append(error.status)
        return error.status
    except InputError as error:
        return str(error)
    return True
