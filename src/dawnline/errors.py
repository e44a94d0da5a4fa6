"""Errors that are shown as a message, never as a traceback."""

import unicodedata
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import ParamSpec

from dawnline.messages import Message, join


class InputError(ValueError):
    """The request was wrong or is refused. The message names the cause, and nothing has changed."""


class NotFoundError(InputError):
    """The request names something that does not exist."""


class ForbiddenError(InputError):
    """The caller may not ask for this."""


class UnauthenticatedError(InputError):
    """The caller is not signed in."""


class ThrottledError(InputError):
    """The caller has failed to sign in too often, and may try again after `seconds`."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class UnmetDependencyError(InputError):
    """A plan needs instances that are not in it. Each argument is a line that names them."""

    def __str__(self) -> str:
        return join("\n", [*self.args, Message("errors.unmet_dependency_advice")])


class PlanChangedError(InputError):
    """The plan is not the one that was confirmed."""


class ConflictError(InputError):
    """Another user changed the data after the caller read it."""


class NewerVersionError(InputError):
    """The argument names the file or database that cannot be opened."""

    def __str__(self) -> str:
        return Message("errors.newer_version", subject=self.args[0])


class UnavailableError(Exception):
    """The request was valid, but could not be carried out. It may be sent again."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Returns the end of a message that suggests the nearest known name, or "" if no name is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if not nearest:
        return ""
    meant = by_folded[nearest[0]]
    # A letter of another alphabet can make the two names look the same.
    odd = next((char for char in name if not char.isascii()), "") if meant.isascii() and len(meant) == len(name) else ""
    hint = Message("errors.did_you_mean", name=meant)
    if not odd:
        return hint
    character = f"U+{ord(odd):04X} {unicodedata.name(odd, '').lower()}"
    return hint + Message("errors.lookalike_character", character=character)


_P = ParamSpec("_P")


def error_of(check: Callable[_P, object], *args: _P.args, **kwargs: _P.kwargs) -> str | None:
    """Calls `check`, and returns the message of the `InputError` that it raises, if any."""
    try:
        check(*args, **kwargs)
    except InputError as error:
        return str(error)
    return None
