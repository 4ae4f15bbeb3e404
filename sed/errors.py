"""The exception that users are meant to see."""


class InputError(ValueError):
    """A file, setting or folder cannot be used. The message is one line: what, where, and the remedy."""
