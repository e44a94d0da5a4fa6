"""What is wrong with a project's files, gathered so that all of it is told at once."""

from collections.abc import Iterable
from typing import Self

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import join
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys

_HINT_COMPARISONS = 50_000
_LONGEST_HINTED = 200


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
    """The keys of a file whose values were lost to a problem. What only follows from that loss is not reported."""

    def __init__(self, lost: Iterable[Keys] = ()) -> None:
        self.lost: set[Keys] = set()
        self._damaged: set[Keys] = set()
        for keys in lost:
            self.add(keys)

    def add(self, keys: Keys) -> None:
        self.lost.add(keys)
        self._damaged.update(keys[:length] for length in range(len(keys) + 1))

    def cover(self, *keys: str) -> bool:
        """Whether the value is lost, or something that holds it."""
        return bool(self.lost) and any(keys[:length] in self.lost for length in range(len(keys) + 1))

    def damage(self, *keys: str) -> bool:
        """Whether the value is lost, or something that it holds."""
        return keys in self._damaged


class NameSuggestions:
    """Offers the nearest known name, within a budget: 10,000 wrong names must not each meet 10,000 others."""

    def __init__(self) -> None:
        self._comparisons = 0

    def nearest(self, name: str, known: Iterable[str]) -> str:
        """The end of a message, or nothing."""
        if self._comparisons > _HINT_COMPARISONS or len(name) > _LONGEST_HINTED:
            return ""
        candidates = list(known)
        self._comparisons += len(candidates)
        return did_you_mean(name, candidates)
