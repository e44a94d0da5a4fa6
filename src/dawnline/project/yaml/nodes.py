"""A YAML file's values, each knowing the file and the line that it was written on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys

_SPACES = re.compile(r"\s*")


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(slots=True, eq=False)
class YamlNode:
    source: SourceFile
    line: int
    """From 1. For the value of a key, the key's."""
    value: "str | list[YamlNode] | dict[str, YamlNode] | None"
    size: int = 0
    """Its characters, with aliases expanded."""
    start: tuple[int, int] = (0, 0)
    """The line and column, from 0, at which a text starts."""
    _named: dict[str, int] | None = field(default=None, init=False)

    @property
    def entries(self) -> dict[str, "YamlNode"]:
        """What it holds by key, which is nothing unless it is a mapping."""
        return self.value if isinstance(self.value, dict) else {}

    def child(self, key: str) -> "YamlNode":
        """The value of a key, or an empty one in this place."""
        return self.entries.get(key) or YamlNode(self.source, self.line, None)

    def holding(self, entries: dict[str, "YamlNode"]) -> "YamlNode":
        """A mapping in the same place."""
        return YamlNode(self.source, self.line, entries, self.size)

    def problem(self, message: str, keys: Keys = ()) -> Diagnostic:
        return Diagnostic.at_line(self.source.path, self.line, message, keys)

    def plain(self) -> object:
        value = self.value
        if isinstance(value, dict):
            return {key: node.plain() for key, node in value.items()}
        if isinstance(value, list):
            return [node.plain() for node in value]
        return value

    def find(self, keys: Keys) -> tuple["YamlNode", Keys]:
        """The deepest node on the way to a model's value, and the way to it as written. Shorthands make them differ."""
        node = self
        way: list[str | int] = []
        for key in keys:
            if isinstance(node.value, list):
                index = key if isinstance(key, int) else node._position_of(key)
                if index is None or index >= len(node.value):
                    break
                node = node.value[index]
                way.append(index)
                if isinstance(key, int):
                    continue
            if isinstance(key, str):
                if key not in node.entries:
                    break
                node = node.entries[key]
                way.append(key)
        return node, tuple(way)

    def keys_at(self, line: int) -> Keys:
        """The way to the innermost value that has all of a line."""
        children = enumerate(self.value) if isinstance(self.value, list) else self.entries.items()
        begun = [(key, child) for key, child in children if child.line <= line]
        if not begun or (len(begun) > 1 and begun[-2][1].line == line):
            return ()
        return (begun[-1][0], *begun[-1][1].keys_at(line))

    def without(self, ways: Collection[Keys]) -> "YamlNode":
        """A copy that lacks the nodes at the end of these ways."""
        below: dict[str | int, list[Keys]] = {}
        for way in ways:
            below.setdefault(way[0], []).append(way[1:])
        children = enumerate(self.value) if isinstance(self.value, list) else self.entries.items()
        kept = {
            key: child.without(below[key]) if key in below else child
            for key, child in children
            if () not in below.get(key, ())
        }
        if isinstance(self.value, list):
            return replace(self, value=list(kept.values()))
        return self.holding({str(key): child for key, child in kept.items()})

    def line_starts(self) -> list[int]:
        """The offset in its text of each line that it was written on, however YAML folded and indented them."""
        text = self.value if isinstance(self.value, str) else ""
        first, column = self.start
        starts = [0]
        position = 0
        for number in range(first, len(self.source.lines)):
            written = self.source.lines[number][column if number == first else 0 :].strip()
            found = _SPACES.match(text, position)
            position = found.end() if found else position
            if number > first:
                starts.append(position)
            # Past an escape or a closing quote, the text no longer reads as it was written.
            if position == len(text) or not text.startswith(written, position):
                break
            position += len(written)
        return starts

    def _position_of(self, name: str) -> int | None:
        """Where a list that stands for a mapping has this key."""
        if self._named is None:
            self._named = {}
            for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
                for key in [item.value] if isinstance(item.value, str) else item.entries:
                    self._named.setdefault(key, index)
        return self._named.get(name)
