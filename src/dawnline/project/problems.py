"""Collects a project's problems, so that they are all reported at once."""

import re
from collections.abc import Iterable
from typing import Any, Self

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message, join
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys

_HINT_COMPARISONS = 50_000
_LONGEST_HINTED = 200
_SUGGESTION = re.compile(r'; did you mean ".*"\?')


def in_file_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sorts by file and line, and drops repeats: a default or a script is checked once for each task that uses it."""
    unique: dict[tuple[str, int, str], Diagnostic] = {}
    for each in diagnostics:
        unique.setdefault((each.file, each.line, each.message), each)
    return sorted(unique.values(), key=lambda each: (each.file, each.line))


class ProjectError(InputError):
    def __init__(self, problems: Iterable[Diagnostic]) -> None:
        self.problems = in_file_order(problems)
        super().__init__(join("\n", self.problems))

    def __reduce__(self) -> tuple[type[Self], tuple[list[Diagnostic]]]:
        return type(self), (self.problems,)


class InvalidKeys:
    """The keys of a file whose values were dropped as invalid. Checks skip the problems that this causes."""

    def __init__(self) -> None:
        self.lost: set[Keys] = set()
        self._affected: set[Keys] = set()

    def add(self, keys: Keys) -> None:
        self.lost.add(keys)
        self._affected.update(keys[:length] for length in range(len(keys) + 1))

    def covers(self, *keys: str) -> bool:
        """Whether the value at `keys`, or one of its parents, was dropped."""
        return bool(self.lost) and any(keys[:length] in self.lost for length in range(len(keys) + 1))

    def affects(self, *keys: str) -> bool:
        """Whether the value at `keys`, or a value inside it, was dropped."""
        return keys in self._affected


class NameSuggestions:
    """Suggests the nearest known name. The comparisons are limited, so that 10,000 wrong names stay fast to check."""

    def __init__(self) -> None:
        self._comparisons = 0

    def nearest(self, name: str, known: Iterable[str]) -> str:
        """Returns a suggestion to append to a message, or an empty string."""
        if self._comparisons > _HINT_COMPARISONS or len(name) > _LONGEST_HINTED:
            return ""
        candidates = list(known)
        self._comparisons += len(candidates)
        return did_you_mean(name, candidates)


def without_suggestions(message: str) -> str:
    """Removes each "did you mean" from a message. It could name something that the caller may not see."""

    def strip(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(strip, part))
        if not isinstance(part, Message):  # A plugin's message may be plain text.
            return _SUGGESTION.sub("", part) if isinstance(part, str) else part
        if part.code == "errors.did_you_mean":
            return ""
        return Message(part.code, **{name: strip(each) for name, each in part.arguments.items()})

    return str(strip(message))
