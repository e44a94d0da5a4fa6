"""Reading YAML into nodes. Every scalar stays the text that was typed; the models give it a type.

The nodes are composed here, from the C parser's events. PyYAML's own composer recurses in C, so deep nesting would
crash the process, and it drops the "!" of `shell: ! grep -q ERROR log` without a trace.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, quote
from dawnline.project.problems import InvalidKeys, ProjectError
from dawnline.project.yaml import characters
from dawnline.project.yaml.nodes import SourceFile, YamlNode

MAX_YAML_BYTES = 8 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 500_000
MAX_EXPANDED_CHARACTERS = 32 * 2**20

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep; look for unclosed brackets"
_QUOTE_IT = 'put quotes around text that holds ": " or " #", or starts with one of * & ! @ % ` [ {'

# The stubs do not know the C parser's events to have their marks.
_Event = Any


def read_document(source: SourceFile, problems: list[Diagnostic], doubts: InvalidKeys) -> YamlNode:
    """A repeated key is added to `problems` and `doubts`. What makes the whole file unreadable is raised."""
    if problem := characters.line_break_problem(source):
        raise ProjectError([problem])
    try:
        return _Composer(source, problems, doubts).document()
    except yaml.MarkedYAMLError as error:
        raise ProjectError([_syntax_problem(source, error)]) from None
    except yaml.reader.ReaderError as error:
        line = source.text.encode().count(b"\n", 0, error.position) + 1
        message = f"YAML does not allow the control character U+{error.character:04X}; remove it"
        raise ProjectError([Diagnostic.at_line(source.path, line, message)]) from None


@dataclass(frozen=True, slots=True)
class _Anchored:
    node: YamlNode
    values: int
    height: int


class _Composer:
    def __init__(self, source: SourceFile, problems: list[Diagnostic], doubts: InvalidKeys) -> None:
        self._source = source
        self._problems = problems
        self._doubts = doubts
        self._next: Any = yaml.CBaseLoader(source.text).get_event
        self._anchors: dict[str, _Anchored | None] = {}  # None until its value has been read to the end
        self._values = 0
        self._characters = 0
        self._deepest = 0
        self._is_in_flow = False

    def document(self) -> YamlNode:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return YamlNode(self._source, 1, {})
        first = self._next()
        node = self._node(first, (), first.start_mark.line + 1)
        self._next()
        if isinstance(event := self._next(), yaml.DocumentStartEvent):
            self._refuse(event, 'this starts a second YAML document; remove the "---", and keep one workflow to a file')
        return YamlNode(self._source, 1, {}) if node.value is None else node

    def _node(self, event: _Event, keys: Keys, line: int) -> YamlNode:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, keys, line)
        if event.tag is not None:
            self._refuse(event, 'YAML takes a leading "!" for a tag, and tags are not read; put the text in quotes')
        if event.anchor is None:
            return self._value(event, keys, line)
        values, deepest = self._values, self._deepest
        self._anchors[event.anchor] = None
        self._deepest = 0
        node = self._value(event, keys, line)
        self._anchors[event.anchor] = _Anchored(node, self._values - values, self._deepest - len(keys))
        self._deepest = max(deepest, self._deepest)
        return node

    def _value(self, event: _Event, keys: Keys, line: int) -> YamlNode:
        if type(event) is yaml.ScalarEvent:
            return self._scalar(event, keys, line)
        before = self._characters
        self._count(event, 1, 1, len(keys))
        was_in_flow, self._is_in_flow = self._is_in_flow, bool(event.flow_style)
        value = self._mapping(keys) if type(event) is yaml.MappingStartEvent else self._list(keys)
        self._is_in_flow = was_in_flow
        return YamlNode(self._source, line, value, self._characters - before)

    def _scalar(self, event: _Event, keys: Keys, line: int) -> YamlNode:
        text, style, mark = event.value, event.style, event.start_mark
        self._count(event, 1, len(text) + 1, len(keys))
        if not (style or text.isascii()):
            self._check_characters(event, keys)
        start = (mark.line + 1, 0) if style in ("|", ">") else (mark.line, mark.column + len(style))
        return YamlNode(self._source, line, None if text in _NULLS and not style else text, len(text) + 1, start)

    def _alias(self, event: _Event, keys: Keys, line: int) -> YamlNode:
        if event.anchor not in self._anchors:
            self._refuse(event, f"there is no anchor &{event.anchor} above this alias; define it, or quote the text")
        anchored = self._anchors[event.anchor]
        if anchored is None:
            self._refuse(event, f"the alias *{event.anchor} is inside the value that it stands for; write that out")
        node = anchored.node
        self._count(event, anchored.values, node.size, len(keys) + anchored.height)
        return YamlNode(self._source, line, node.value, node.size, node.start)

    def _list(self, keys: Keys) -> list[YamlNode]:
        items: list[YamlNode] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, (*keys, len(items)), event.start_mark.line + 1))
        return items

    def _mapping(self, keys: Keys) -> dict[str, YamlNode]:
        entries: dict[str, YamlNode] = {}
        merged: dict[str, YamlNode] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, keys)
            node = self._node(self._next(), (*keys, key), event.start_mark.line + 1)
            if key == "<<":
                self._merge(event, node, merged)
            elif entries.setdefault(key, node) is not node:
                message = f"{quote(key)} is repeated from line {entries[key].line}; remove or rename one of them"
                self._problems.append(node.problem(message))
                self._doubts.add((*keys, key))
        return merged | entries if merged else entries

    def _key(self, event: _Event, keys: Keys) -> str:
        if type(event) is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            self._count(event, 0, len(event.value), len(keys))
            if not (event.style or event.value.isascii()):
                self._check_characters(event, ())
            return str(event.value)
        key = self._node(event, (*keys, "?"), 0).value
        if not isinstance(key, str):
            self._refuse(event, 'a key must be text; put quotes around a value that starts with "{" or "["')
        return key

    def _check_characters(self, event: _Event, keys: Keys) -> None:
        """Such a character can change the structure of what follows, so the reading ends here."""
        text, line = event.value, event.start_mark.line
        if problem := characters.plain_text_problem(self._source, text, keys, line, is_in_flow=self._is_in_flow):
            raise ProjectError([problem])

    def _merge(self, event: _Event, node: YamlNode, merged: dict[str, YamlNode]) -> None:
        for mapping in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(mapping.value, dict):
                self._refuse(event, '"<<" merges mappings; give it an alias of one, such as *common, or a list of them')
            for key, value in mapping.value.items():
                merged.setdefault(key, value)

    def _count(self, event: _Event, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                self._refuse(event, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_EXPANDED_CHARACTERS // 2**20} MiB"
            self._refuse(event, f"with its aliases expanded, the file holds more than {limits}; split it")

    def _refuse(self, event: _Event, message: str) -> NoReturn:
        raise ProjectError([Diagnostic.at_line(self._source.path, event.start_mark.line + 1, message)])


def _syntax_problem(source: SourceFile, error: yaml.MarkedYAMLError) -> Diagnostic:
    context = error.context or ""
    # An unclosed quote or bracket is only noticed further down.
    unfinished = any(word in context for word in ("quoted scalar", "simple key", "flow mapping", "flow sequence"))
    mark = error.context_mark if unfinished else error.problem_mark
    number = min(mark.line if mark else 0, len(source.lines) - 1)
    written = source.lines[number]
    # A line that does not read as "key: value" may only be noticed on the next one.
    before = next((each for each in reversed(range(number)) if source.lines[each].strip()[:1] not in "#"), number)
    if pasted := characters.syntax_problem(source, (number, before)):
        return pasted
    if "nesting depth" in (error.problem or ""):  # the parser looks ahead, and can meet its own limit first
        message = _TOO_DEEP
    elif "\t" in written.removesuffix(written.lstrip()):
        message = "the line is indented with a tab, which YAML does not allow; use spaces"
    elif "simple key" in context:
        message = 'this line is not "key: value"; put a colon and a space after the key, or indent the line further'
    elif "quoted scalar" in context:
        message = f"the quoted text is not valid YAML ({error.problem}); close the quote, and double each backslash"
    elif unfinished:
        message = 'the "[" or "{" is not closed; close it, and inside it put quotes around text with , : [ ] { }'
    else:
        message = f"this is not valid YAML ({error.problem}); check the indentation, and {_QUOTE_IT}"
    return Diagnostic.at_line(source.path, number + 1, message)
