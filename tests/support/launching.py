import re
import subprocess
import sys
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "cellhood.app", "--no-browser"]


@contextmanager
def launched(*arguments, cache, command=COMMAND, port=0, **options):
    """The real command on a free port; gives its process and its address."""
    line = [
        *command,
        *map(str, arguments),
        "--port",
        str(port),
        "--cache-dir",
        str(cache),
        "--data-dir",
        str(cache / "data"),
    ]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
