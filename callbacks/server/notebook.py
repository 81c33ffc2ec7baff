"""A server that runs beside a notebook."""

from contextlib import ExitStack
from threading import Thread
from typing import Any


class Session:
    """Shown as the page itself in a notebook. It can be used in a `with` block."""

    def __init__(self, server: Any, url: str, resources: ExitStack) -> None:
        self.url, self._server, self._resources = url, server, resources
        self._thread = Thread(target=server.run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown()
            # In the server's own thread, whose loop ends when it has no socket left.
            self._server.trigger.pull_trigger(self._hang_up)
            self._thread.join()
        self._resources.close()

    def _hang_up(self) -> None:
        for channel in list(self._server.active_channels.values()):
            channel.handle_close()
        self._server.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"cellhood at {self.url}"

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{self.url}" title="cellhood" style="width: 100%; height: 780px; border: 0"></iframe>'
            f'<a href="{self.url}" target="_blank">Open in a tab of its own</a>'
        )
