"""How a script on the warehouse ends, other than well."""

from dawnline.errors import InputError


class StatementError(InputError):
    """A statement failed or was refused. The message names it, on one line."""


class StoppedError(Exception):
    """The script was told to stop, and what it had not committed is undone."""
