"""A YAML file's values, each with its file and line."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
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
    """Counted from 1. For a mapping's value, it is the line of the key."""
    value: "str | list[YamlNode] | dict[str, YamlNode] | None"
    size: int = 0
    """The number of its characters, with aliases expanded."""
    start: tuple[int, int] = (0, 0)
    """The line and column, from 0, at which a text starts."""
    _named: dict[str, int] | None = field(default=None, init=False)

    @property
    def entries(self) -> dict[str, "YamlNode"]:
        """The children by key. Empty unless the node is a mapping."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def given(self) -> dict[str, "YamlNode"]:
        """The children that have a value."""
        return {key: node for key, node in self.entries.items() if node.value is not None}

    @property
    def items(self) -> list["YamlNode"]:
        """A value that is not a list counts as a list of one item."""
        return self.value if isinstance(self.value, list) else [self]

    def child(self, key: str) -> "YamlNode":
        """Returns the value of a key, or an empty node at this position."""
        return self.entries.get(key) or YamlNode(self.source, self.line, None)

    def holding(self, value: "str | list[YamlNode] | dict[str, YamlNode]") -> "YamlNode":
        """Returns a node with another value at the same position."""
        return YamlNode(self.source, self.line, value, self.size)

    def problem(self, message: str, keys: Keys | None = None) -> Diagnostic:
        return Diagnostic.at_line(self.source.path, self.line, message, keys)

    def plain(self) -> object:
        value = self.value
        if isinstance(value, dict):
            return {key: node.plain() for key, node in value.items()}
        if isinstance(value, list):
            return [node.plain() for node in value]
        return value

    def find(self, keys: Keys) -> tuple["YamlNode", Keys]:
        """Returns the deepest node along a model's `keys`, and its keys in the file. Shorthands make these differ."""
        node = self
        path: list[str | int] = []
        for key in keys:
            if isinstance(node.value, list):
                index = key if isinstance(key, int) else node._position_of(key)
                if index is None or index >= len(node.value):
                    break
                node = node.value[index]
                path.append(index)
                if isinstance(key, int):
                    continue
            if isinstance(key, str):
                if key not in node.entries:
                    break
                node = node.entries[key]
                path.append(key)
        return node, tuple(path)

    def keys_at(self, line: int) -> Keys:
        """Returns the keys of the innermost value that covers a whole line."""
        children = enumerate(self.value) if isinstance(self.value, list) else self.entries.items()
        begun = [(key, child) for key, child in children if child.line <= line]
        if not begun or (len(begun) > 1 and begun[-2][1].line == line):
            return ()
        return (begun[-1][0], *begun[-1][1].keys_at(line))

    def without(self, paths: Collection[Keys]) -> "YamlNode":
        """Returns a copy without the nodes at these key paths."""
        below: dict[str | int, list[Keys]] = {}
        for path in paths:
            below.setdefault(path[0], []).append(path[1:])
        children = enumerate(self.value) if isinstance(self.value, list) else self.entries.items()
        kept = {
            key: child.without(below[key]) if key in below else child
            for key, child in children
            if () not in below.get(key, ())
        }
        is_list = isinstance(self.value, list)
        return self.holding(list(kept.values()) if is_list else {str(key): child for key, child in kept.items()})

    def line_starts(self) -> list[int]:
        """Returns the offset in the text at which each source line starts, however YAML folded and indented it."""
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
            # After an escape or a closing quote, the text differs from the source.
            if position == len(text) or not text.startswith(written, position):
                break
            position += len(written)
        return starts

    def _position_of(self, name: str) -> int | None:
        """Finds the index of a key in a list that is a shorthand for a mapping."""
        if self._named is None:
            self._named = {}
            for index, item in enumerate(self.items):
                for key in [item.value] if isinstance(item.value, str) else item.entries:
                    self._named.setdefault(key, index)
        return self._named.get(name)
