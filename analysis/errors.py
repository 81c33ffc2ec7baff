"""The one error that users are meant to read."""


class InputError(ValueError):
    """The data or an option cannot be used. The message is one sentence with the cause and the remedy."""
