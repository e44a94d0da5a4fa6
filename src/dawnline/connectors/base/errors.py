"""How a script on the warehouse ends, other than well."""

from dawnline.errors import InputError


class StatementError(InputError):
    """A statement failed or was refused. The message names it, on one line."""


class Stopped(Exception):  # noqa: N818 - it was asked for, and is no error
    """The script was told to stop, and what it had not committed is undone."""
