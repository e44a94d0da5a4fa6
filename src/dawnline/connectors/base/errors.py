"""The errors that end a script."""

from dawnline.errors import InputError


class StatementError(InputError):
    """A statement failed or was refused. The message names it, on one line."""


class StoppedError(Exception):
    """The script was asked to stop, and its uncommitted changes are rolled back."""
