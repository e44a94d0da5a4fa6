"""Parses YAML into nodes. Every scalar stays text, and the models convert it.

The nodes are composed here, from the C parser's events. PyYAML's own composer recurses in C, so deep nesting would
crash the process, and it drops the "!" of `shell: ! grep -q ERROR log` silently.
"""

import re
from typing import Any, NamedTuple, NoReturn

import yaml

from dawnline.messages import Message
from dawnline.model.characters import CURLY_QUOTES, DASHES, HIDDEN, INVISIBLE, LINE_BREAKS, describe_character
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, quote
from dawnline.model.yaml_nodes import SourceFile, YamlNode
from dawnline.project.problems import InvalidKeys, ProjectError

MAX_YAML_BYTES = 8 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 500_000
MAX_EXPANDED_CHARACTERS = 32 * 2**20

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})

# The type stubs lack the marks of the C parser's events.
_Event = Any
# Pasted characters can change how a file is read. They are allowed in these keys, in quotes and in `|` blocks.
_FREE_TEXT = (("description",), ("owner",))
_LINE_BREAK = re.compile(f"[{LINE_BREAKS}]")
# The last group of each branch holds the character.
_IN_SYNTAX = re.compile(
    rf"^[ -]*([{INVISIBLE}])|^ *([{DASHES}\uff0d\uff03])"
    rf"|^[^:#]*?(\uff1a)|^[ -]*[\w.\"'-]+ *(?:([{INVISIBLE}])|: *([{INVISIBLE}{CURLY_QUOTES}\uff5b\uff3b\u3010\uff5c]))"
    rf"|[\"'\]}}|>,:] *([{INVISIBLE}\uff0c])|([\uff5d\uff3d\u3011{INVISIBLE}]) *$"
)
_IN_PLAIN_TEXT = re.compile(
    rf"\A-?([{INVISIBLE}])|([{INVISIBLE}])(?:\Z|#)|^[\w.-]+:([{INVISIBLE}])|({HIDDEN})"
    rf"|\A([\u2018\u201c])[^{CURLY_QUOTES}]*[{CURLY_QUOTES}]\Z|\A([{CURLY_QUOTES}])[ -~]*\Z"
)
_IN_FLOW_TEXT = re.compile(r"[!-~]([\uff0c\u3001]) ?[!-~]|\A[\w.-]+(\uff1a) ?[!-~]", re.ASCII)


def read_document(source: SourceFile, problems: list[Diagnostic], invalid_keys: InvalidKeys) -> YamlNode:
    """Reports a repeated key in `problems` and goes on. Raises `ProjectError` if the file cannot be parsed."""
    if match := _LINE_BREAK.search(source.text):  # YAML ends a line at these characters, but editors do not.
        raise ProjectError([_pasted_character(source, source.text.count("\n", 0, match.start()), match[0])])
    try:
        return _Composer(source, problems, invalid_keys).document()
    except yaml.MarkedYAMLError as error:
        raise ProjectError([_syntax_problem(source, error)]) from None
    except yaml.reader.ReaderError as error:
        line = source.text.encode().count(b"\n", 0, error.position) + 1
        message = Message("yaml.control_character", character=error.character)
        raise ProjectError([Diagnostic.at_line(source.path, line, message)]) from None


class _Anchored(NamedTuple):
    node: YamlNode
    values: int
    height: int


class _Composer:
    def __init__(self, source: SourceFile, problems: list[Diagnostic], invalid_keys: InvalidKeys) -> None:
        self._source = source
        self._problems = problems
        self._invalid_keys = invalid_keys
        self._next: Any = yaml.CBaseLoader(source.text).get_event
        self._anchors: dict[str, _Anchored | None] = {}  # None while the anchor's value is still being read.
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
            self._refuse(event, Message("yaml.second_document"))
        return YamlNode(self._source, 1, {}) if node.value is None else node

    def _node(self, event: _Event, keys: Keys, line: int) -> YamlNode:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, keys, line)
        if event.tag is not None:
            self._refuse(event, Message("yaml.tag"))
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
            self._refuse(event, Message("yaml.no_anchor", anchor=event.anchor))
        anchored = self._anchors[event.anchor]
        if anchored is None:
            self._refuse(event, Message("yaml.recursive_alias", anchor=event.anchor))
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
                message = Message("yaml.repeated_key", key=quote(key), line=entries[key].line)
                self._problems.append(node.problem(message))
                self._invalid_keys.add((*keys, key))
        return merged | entries if merged else entries

    def _key(self, event: _Event, keys: Keys) -> str:
        if type(event) is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            self._count(event, 0, len(event.value), len(keys))
            if not (event.style or event.value.isascii()):
                self._check_characters(event, ())
            return str(event.value)
        key = self._node(event, (*keys, "?"), 0).value
        if not isinstance(key, str):
            self._refuse(event, Message("yaml.key_not_text"))
        return key

    def _check_characters(self, event: _Event, keys: Keys) -> None:
        """Checks an unquoted text. A pasted character can change the structure of the rest, so it stops the reading."""
        match = _IN_PLAIN_TEXT.search(event.value) or (self._is_in_flow and _IN_FLOW_TEXT.search(event.value))
        if match and keys[-1:] not in _FREE_TEXT:
            char, first, lines = match[match.lastindex or 0], event.start_mark.line, self._source.lines
            line = next((number for number in range(first, len(lines)) if char in lines[number]), first)
            raise ProjectError([_pasted_character(self._source, line, char, Message("yaml.or_quote_it"))])

    def _merge(self, event: _Event, node: YamlNode, merged: dict[str, YamlNode]) -> None:
        for mapping in node.items:
            if not isinstance(mapping.value, dict):
                self._refuse(event, Message("yaml.bad_merge"))
            for key, value in mapping.value.items():
                merged.setdefault(key, value)

    def _count(self, event: _Event, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                self._refuse(event, Message("yaml.too_deep", limit=MAX_DEPTH))
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            limit = MAX_EXPANDED_CHARACTERS // 2**20
            self._refuse(event, Message("yaml.too_large", values=MAX_VALUES, limit=limit))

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
    for line in (number, before):
        if match := _IN_SYNTAX.search(source.lines[line]):
            return _pasted_character(source, line, match[match.lastindex or 0])
    if "nesting depth" in (error.problem or ""):  # The parser looks ahead, so it can reach its own limit first.
        message = Message("yaml.too_deep", limit=MAX_DEPTH)
    elif "\t" in written.removesuffix(written.lstrip()):
        message = Message("yaml.tab")
    elif "simple key" in context:
        message = Message("yaml.not_key_value")
    elif "quoted scalar" in context:
        message = Message("yaml.bad_quotes", problem=error.problem)
    elif unfinished:
        message = Message("yaml.unclosed_bracket")
    else:
        message = Message("yaml.invalid", problem=error.problem)
    return Diagnostic.at_line(source.path, number + 1, message)


def _pasted_character(source: SourceFile, line: int, char: str, alternative: str = "") -> Diagnostic:
    """`line` is counted from 0."""
    column, character = source.lines[line].find(char) + 1, describe_character(char)
    message = Message("yaml.pasted_character", column=column, character=character, alternative=alternative)
    if (count := source.text.count(char)) > 1:
        message += Message("yaml.character_count", count=count)
    return Diagnostic.at_line(source.path, line + 1, message)
