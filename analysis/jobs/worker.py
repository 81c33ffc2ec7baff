"""The default executor: one spawned process that stays warm."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import util
from multiprocessing.connection import Connection


class WorkerProcess(ProcessPoolExecutor):
    """Ends at once on `shutdown`, even inside a call that cannot be interrupted, and when the server dies."""

    def __init__(self, *, background: bool = False) -> None:
        # Never fork: a child of a process that has run a parallel numba kernel aborts.
        context = multiprocessing.get_context("spawn")
        far_end, self._lifeline = context.Pipe(duplex=False)
        super().__init__(1, context, initializer=_start, initargs=(far_end, background))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._lifeline.close()
        super().shutdown(wait, cancel_futures=cancel_futures)


def _start(lifeline: Connection, background: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    if background and hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    # numba and tqdm hold named locks; left behind, they make Python print a warning as the server ends.
    util._run_finalizers()  # type: ignore[attr-defined]
    os._exit(0)
