"""The command line and create_app(): wiring only.

Imports are inside the functions: every worker process loads this file again, and --help should answer at once.
"""

import logging
import signal
import socket
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_cache_path

from cellhood.analysis.errors import InputError

if TYPE_CHECKING:
    from dash import Dash

    from cellhood.analysis.explorer.explorer import Explorer

HOST = "127.0.0.1"
_USUAL_PORT = 8050
command = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def create_app(explorer: "Explorer") -> "Dash":
    from dash import Dash

    from cellhood.callbacks.wiring import connect
    from cellhood.components.layout import INDEX, page

    app = Dash(
        "cellhood",
        assets_folder=str(Path(__file__).parent / "assets"),
        index_string=INDEX,
        title="cellhood",
        update_title=None,
        health_endpoint="healthz",
        prevent_initial_callbacks=True,
        add_log_handler=False,
    )
    # Otherwise another site could point its own name at this machine and read the data.
    app.server.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    app.layout = page(explorer.dataset)
    connect(app, explorer)
    return app


@command.command()
def serve(
    file: Annotated[Path | None, typer.Argument(help="An h5ad file. Without one, simulated cells open.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8050, or any free port.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    cache_dir: Annotated[Path | None, typer.Option(help="Where results are kept between launches.")] = None,
) -> None:
    """Explore single-cell RNA-seq data in a browser: smoothing, residuals, kBET and a nested block model."""
    logging.basicConfig(format="cellhood: %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), _bind(port) as listener:
            _serve(file, listener, browser, cache_dir or user_cache_path("cellhood"))
    except InputError as error:
        typer.echo(f"cellhood: {error}", err=True)
        raise typer.Exit(1) from None


def _serve(file: Path | None, listener: socket.socket, browser: bool, cache_dir: Path) -> None:
    from cellhood.analysis.explorer.workers import start_jobs

    # First, so that the worker warms up while this process imports and reads.
    with closing(start_jobs(cache_dir.expanduser())) as jobs:
        import waitress

        from cellhood.analysis.explorer.dataset import Dataset
        from cellhood.analysis.explorer.explorer import Explorer
        from cellhood.analysis.reading import read
        from cellhood.analysis.simulation.bundled import BUNDLED_FILE

        dataset = Dataset(read(file), file.stem) if file else Dataset(read(BUNDLED_FILE), "Blood-like cells")
        server = waitress.create_server(create_app(Explorer(dataset, jobs)).server, sockets=[listener], threads=8)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        kind = "simulated cells" if dataset.simulated else "cells"
        typer.echo(f"cellhood is showing {dataset.n_cells:,} {kind} at {address} (Ctrl-C stops it)")
        if browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.run()


def _bind(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, _USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        raise InputError(f"Port {port} is in use or not allowed; choose another with --port.") from error


def main() -> None:
    command(prog_name="cellhood")


if __name__ == "__main__":
    main()
