import json
from contextlib import ExitStack, closing

import pytest
from waiting import Gate, until

from cellhood.analysis.explorer import workers
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.explorer import Explorer
from cellhood.analysis.jobs.runner import Jobs
from cellhood.callbacks.exchange import Request, answer


class Page:
    """Keeps parts as the browser does."""

    def __init__(self, explorer):
        self.explorer, self.have, self.parts, self.sent = explorer, {}, {}, []

    def ask(self, address, **more):
        reply = answer(self.explorer, Request(address=address, have=self.have, **more))
        self.sent = list(reply["parts"])
        for name, (digest, part) in reply["parts"].items():
            self.have[name], self.parts[name] = digest, json.loads(part)
        return reply

    def show(self, address, **more):
        until(lambda: not self.ask(address, **more)["pollAfter"])
        return self

    def text(self, name):
        return self.parts[name]["children"]


@pytest.fixture
def page_of(tmp_path):
    def start(adata, executor=None):
        executors = dict.fromkeys(workers.LANES, executor or Gate().executor)
        return Page(Explorer(Dataset(adata, "test"), stack.enter_context(closing(Jobs(tmp_path, executors)))))

    with ExitStack() as stack:
        yield start
