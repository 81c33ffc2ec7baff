"""One section of the table each. A part's docstring introduces it, and its `rows` measures it."""
