"""What is wrong with a project's files, gathered so that all of it is told at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dawnline.errors import InputError, did_you_mean
from dawnline.model.fields import Keys

_HINT_COMPARISONS = 50_000
_LONGEST_HINTED = 200


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    """Its path in the project."""
    line: int
    message: str
    keys: Keys | None = field(default=None, compare=False)
    """The way to the value that is wrong, where that is known better than by its line."""

    def __post_init__(self) -> None:
        # A file's name need not be UTF-8, and must be printed all the same.
        object.__setattr__(self, "file", self.file.encode(errors="backslashreplace").decode())

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ProjectError(InputError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        # A default or a script that many tasks share is found wrong once for each of them.
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line))
        super().__init__("\n".join(map(str, self.problems)))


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
