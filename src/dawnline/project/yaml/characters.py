"""Finds pasted characters that change how a YAML file is read. In quotes and `|` blocks they are the user's text."""

import re
from collections.abc import Iterable

from dawnline.messages import Message
from dawnline.model.characters import (
    CURLY_QUOTES,
    DASHES,
    HIDDEN,
    INVISIBLE,
    LINE_BREAKS,
    describe_character,
)
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.project.yaml.nodes import SourceFile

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


def line_break_problem(source: SourceFile) -> Diagnostic | None:
    """YAML ends a line or a comment at these, and editors do not show that."""
    match = _LINE_BREAK.search(source.text)
    return _problem(source, source.text.count("\n", 0, match.start()), match[0]) if match else None


def syntax_problem(source: SourceFile, lines: Iterable[int]) -> Diagnostic | None:
    """Reports the first of `lines` (counted from 0) that has such a character in its YAML syntax."""
    for number in lines:
        if match := _IN_SYNTAX.search(source.lines[number]):
            return _problem(source, number, _found(match))
    return None


def plain_text_problem(source: SourceFile, text: str, keys: Keys, line: int, *, is_in_flow: bool) -> Diagnostic | None:
    """Checks an unquoted key or value. `line` is counted from 0."""
    match = _IN_PLAIN_TEXT.search(text) or (_IN_FLOW_TEXT.search(text) if is_in_flow else None)
    if match is None or keys[-1:] in _FREE_TEXT:
        return None
    char = _found(match)
    line = next((number for number in range(line, len(source.lines)) if char in source.lines[number]), line)
    return _problem(source, line, char, Message("yaml.or_quote_it"))


def _found(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _problem(source: SourceFile, line: int, char: str, alternative: str = "") -> Diagnostic:
    message = Message(
        "yaml.pasted_character",
        column=source.lines[line].find(char) + 1,
        character=describe_character(char),
        alternative=alternative,
    )
    if (count := source.text.count(char)) > 1:
        message += Message("yaml.character_count", count=count)
    return Diagnostic.at_line(source.path, line + 1, message)
