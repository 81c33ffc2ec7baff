EXAMPLES: dict = {}


def fetch(name, *, folder=None, progress=None): ...
