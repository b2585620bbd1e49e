"""Errors that the user can act on. The command line prints them without a traceback."""


class RelloopError(Exception):
    """Says what happened, with the value, and what to do."""


class InputError(RelloopError):
    """A task, a file or an option cannot be used as it is."""
