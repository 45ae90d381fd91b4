"""The error that users' input raises."""


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause and the remedy."""
