"""Edits a YAML file so that only the lines of changed values change.

The text is spliced at the parser's marks. A library that loads and rewrites a file would keep the comments, but change
the indentation, folding and quoting. Each result is parsed again, so an edit that breaks the layout is refused.
"""

import copy
import json
import re
from collections.abc import Mapping
from typing import TypeAlias, cast

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.problems import InvalidKeys, ProjectError
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.spans import TextSpan, read_spans

Plain: TypeAlias = "str | list[Plain] | dict[str, Plain] | None"
"""A value as `read_document` gives it, with every scalar as text."""

_BYTE_ORDER_MARK = "\ufeff"
_WIDTH = 120
_NESTED = re.compile(r"^( *)[^\s#-].*:(?: +#.*)?\n(?: *(?:#.*)?\n)*\1( +)[^\s#]", re.MULTILINE)
_LINE_TAIL = re.compile(r"[ \t]*(?P<comma>,?)[ \t]*(#.*)?\r?\n")


def read_plain(source: SourceFile) -> Plain:
    problems: list[Diagnostic] = []
    node = read_document(SourceFile(source.path, source.text.removeprefix(_BYTE_ORDER_MARK)), problems, InvalidKeys())
    if problems:
        raise ProjectError(problems)
    return cast(Plain, node.plain())


def with_value(document: Plain, keys: Keys, value: Plain) -> Plain:
    """Returns a copy with one value set, or removed if `value` is None. An index just past a list's end appends.

    Missing parent mappings and lists are created.
    """
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if document is None and value is None:
        return None
    holder = ({} if isinstance(key, str) else []) if document is None else copy.copy(document)
    if isinstance(holder, dict) and isinstance(key, str):
        if value is None and not rest:
            holder.pop(key, None)
        elif value is not None or key in holder:
            holder[key] = with_value(holder.get(key), rest, value)
    elif isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder) + (value is not None):
        old = holder[key] if key < len(holder) else None
        holder[key : key + 1] = [with_value(old, rest, value)] if rest or value is not None else []
    else:
        raise InputError(Message("yaml.no_place", key=json.dumps(key, ensure_ascii=False)))
    return holder


def rename_keys(source: SourceFile, keys: Keys, renames: Mapping[str, str]) -> str:
    """Renames keys of one mapping in place. Returns the text unchanged if that is not possible."""
    read_plain(source)
    text = source.text.removeprefix(_BYTE_ORDER_MARK)
    mark = source.text[: len(source.text) - len(text)]
    try:
        parts = read_spans(text).find(keys).parts
    except KeyError:
        return source.text
    pairs = [(old, new) for old, new in renames.items() if old in parts]
    for old, new in sorted(pairs, key=lambda pair: -parts[pair[0]].lead):
        text = f"{text[: parts[old].lead]}{_inline(new)}:{text[parts[old].gap :]}"
    try:
        read_plain(SourceFile(source.path, text))
    except ProjectError:  # Two keys now have the same name.
        return source.text
    return mark + text


def rewrite(source: SourceFile, document: Plain) -> str:
    """Changes the text as little as possible so that it parses to `document`.

    Existing keys keep their order. A new key goes before the key that follows it in `document`.
    """
    text = source.text.removeprefix(_BYTE_ORDER_MARK)
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if is_crlf else text
    if (before := read_plain(source)) == document:
        return source.text
    if text and not text.endswith("\n"):
        text += "\n"
        # A new final line end changes a block scalar at the end of the file. Do not rewrite the scalar only for that.
        after = read_plain(SourceFile(source.path, text))
        document, before = _with_final_line_end(before, after, document), after
    # A block scalar would include an indented comment that follows it. Quotes are used in that case.
    edited = _edited(text, before, document, may_block=True) or _edited(text, before, document, may_block=False)
    if edited is None:
        raise InputError(Message("yaml.cannot_patch", path=source.path))
    mark = _BYTE_ORDER_MARK if source.text.startswith(_BYTE_ORDER_MARK) else ""
    return mark + (edited.replace("\n", "\r\n") if is_crlf else edited)


def _edited(text: str, before: Plain, wanted: Plain, *, may_block: bool) -> str | None:
    editor = _Editor(text, may_block)
    try:
        editor.update((), before, wanted)
        return editor.text if read_plain(SourceFile("", editor.text)) == wanted else None
    except (ProjectError, KeyError):  # A splice has broken the text, or lost a part of it.
        return None


def _with_final_line_end(before: Plain, after: Plain, wanted: Plain) -> Plain:
    if wanted == before:
        return after
    if isinstance(before, dict) and isinstance(after, dict) and isinstance(wanted, dict):
        return {
            key: _with_final_line_end(before[key], after[key], each) if key in before else each
            for key, each in wanted.items()
        }
    return wanted


class _Editor:
    def __init__(self, text: str, may_block: bool, step: int | None = None) -> None:
        self.text = text
        self._may_block = may_block
        self._spans: TextSpan | None = None
        self._step = step or (len(nested[2]) if (nested := _NESTED.search(text)) else 2)

    @property
    def _root(self) -> TextSpan:
        if self._spans is None:
            read_plain(SourceFile("", self.text))  # Raises if the text is invalid, which `read_spans` does not check.
            self._spans = read_spans(self.text)
        return self._spans

    def update(self, keys: Keys, old: Plain, new: Plain) -> None:
        if old == new:
            return
        written = self._root.find(keys).parts
        if written and new and isinstance(old, dict) and isinstance(new, dict):
            self._update_entries(keys, old, new)
        elif written and new and isinstance(old, list) and isinstance(new, list):
            self._update_items(keys, old, new)
        else:
            self._replace(self._root.find(keys), new, is_root=not keys)

    def _update_entries(self, keys: Keys, old: dict[str, Plain], new: dict[str, Plain]) -> None:
        """Works from the last entry to the first. Spans before a splice stay correct, so changing each of a thousand
        tasks does not parse the file a thousand times."""
        holder = self._root.find(keys)
        written = [str(key) for key in holder.parts]
        changed = [index for index, key in enumerate(written) if key in new and old[key] != new[key]]
        for index in reversed(changed):
            key = written[index]
            following = holder.parts[written[index + 1]] if index + 1 < len(written) and len(changed) > 1 else None
            is_done = following and not holder.style and self._update_separately(holder, key, following, old, new)
            if not is_done:
                self.update((*keys, key), old[key], new[key])
        # Add before removing, so that the mapping is never empty.
        added: dict[int, dict[str, Plain]] = {}
        index, places = len(written), {key: index for index, key in enumerate(written)}
        for key, value in reversed(new.items()):
            if key in places:
                index = places[key]
            elif key not in old or old[key] != value:
                added.setdefault(index, {})[key] = value
        for index, entries in sorted(added.items(), reverse=True):
            self._insert(keys, index, list(reversed(entries.items())))
        if gone := [key for key in reversed(written) if key in old and key not in new]:
            holder = self._root.find(keys)
            for key in gone:
                self._remove(holder if not holder.style and key != written[0] else self._root.find(keys), key)

    def _update_separately(
        self, holder: TextSpan, key: str, following: TextSpan, old: dict[str, Plain], new: dict[str, Plain]
    ) -> bool:
        """Edits an entry's lines as a separate text. Returns False if they do not parse the same by themselves."""
        start, end = (each.lead - self._column(each.lead) for each in (holder.parts[key], following))
        lines, before = self.text[start:end], {key: old[key]}
        try:
            if read_plain(SourceFile("", lines)) != before:
                return False
        except ProjectError:  # An alias.
            return False
        editor = _Editor(lines, self._may_block, self._step)
        editor.update((), before, {key: new[key]})
        self._splice(start, end, editor.text)
        return True

    def _update_items(self, keys: Keys, old: list[Plain], new: list[Plain]) -> None:
        """Leaves the equal items at the end untouched, so that they keep their comments."""
        shorter, same = min(len(old), len(new)), 0
        while same < shorter and old[-1 - same] == new[-1 - same]:
            same += 1
        for index in range(shorter - same):
            self.update((*keys, index), old[index], new[index])
        if added := new[shorter - same : len(new) - same]:
            self._insert(keys, shorter - same, [(None, each) for each in added])
        for _ in range(len(old) - shorter):
            self._remove(self._root.find(keys), shorter - same)

    def _replace(self, span: TextSpan, value: Plain, *, is_root: bool) -> None:
        text = self.text
        if is_root and value and isinstance(value, dict | list):
            start, end = (span.start, self._line_end(span.end) + 1) if span.end > span.start else (len(text),) * 2
            self._splice(start, end, _joined(self._block(value, 0)))
        elif span.in_brackets or is_root:
            joint = "" if span.start < span.end or is_root else " " if text[span.gap - 1] == ":" else ": "
            self._splice(span.start, span.end, joint + _inline(value, span.style))
        else:
            head, body = self._laid_out(value, self._column(span.lead), span.gap - span.lead, span.style)
            first_end, end = self._line_end(span.gap), self._line_end(span.end)
            is_below = span.style in ("|", ">") or span.start > first_end
            comment = re.search(r"[ \t]+#.*", text[span.gap : first_end]) if is_below else None
            tail = (comment[0] if comment else "") if is_below or span.is_block else text[span.end : end]
            space = text[span.gap : span.start] if span.gap < span.start < first_end else " "
            self._splice(span.gap, end, "\n".join([(head and space + head) + tail, *body]))

    def _insert(self, keys: Keys, index: int, entries: list[tuple[str | None, Plain]]) -> None:
        """An item of a list has no key."""
        holder = self._root.find(keys)
        parts = list(holder.parts.values())
        column = self._column(parts[0].lead)
        if holder.style:
            inline = (_inline(value) if key is None else f"{_inline(key)}: {_inline(value)}" for key, value in entries)
            self._insert_inline(parts, index, ", ".join(inline))
            return
        lines = _joined([line for key, value in entries for line in self._entry(key, value, column)])
        if index == 0 and keys and self._own_lines(parts[0]):  # A comment above the entry belongs to the entry.
            above = self.text[: parts[0].lead - column].splitlines(keepends=True)
            while above and above[-1].startswith(f"{' ' * column}#"):
                above.pop()
            self._splice(start := sum(map(len, above)), start, lines)
        elif index == 0:
            self._splice(parts[0].lead, parts[0].lead, lines[column:] + " " * column)
        else:
            end = self._past_comments(self._line_end(parts[index - 1].end) + 1, column)
            self._splice(end, end, lines)

    def _insert_inline(self, parts: list[TextSpan], index: int, entry: str) -> None:
        if index < len(parts):
            self._splice(parts[index].lead, parts[index].lead, f"{entry}, ")
        elif tail := self._own_lines(last := parts[-1]):
            comma, indent = tail["comma"], " " * self._column(last.lead)
            self._splice(last.end, tail.end(), f"{'' if comma else ','}{tail[0]}{indent}{entry}{comma}\n")
        else:
            self._splice(last.end, last.end, f", {entry}")

    def _remove(self, holder: TextSpan, key: str | int) -> None:
        parts, index = list(holder.parts.values()), list(holder.parts).index(key)
        span = parts[index]
        if tail := self._own_lines(span):
            column = self._column(span.lead)
            self._splice(span.lead - column, self._past_comments(tail.end(), column), "")
        elif index + 1 < len(parts):
            self._splice(span.lead, parts[index + 1].lead, "")
        else:
            self._splice(parts[index - 1].end, span.end, "")

    def _past_comments(self, position: int, column: int) -> int:
        """Skips the comments that are indented further than an entry, because they belong to it."""
        deeper = re.compile(rf"(?:(?:[ \r]*\n)* {{{column + 1},}}#.*\n)*").match(self.text, position)
        return deeper.end() if deeper else position

    def _own_lines(self, span: TextSpan) -> re.Match[str] | None:
        """Matches the rest of the value's last line, if no other value shares its lines."""
        is_first = not self.text[span.lead - self._column(span.lead) : span.lead].strip()
        return _LINE_TAIL.match(self.text, span.end) if is_first else None

    def _entry(self, key: str | None, value: Plain, column: int) -> list[str]:
        lead = "-" if key is None else f"{_scalar(key)}:"
        head, body = self._laid_out(value, column, len(lead))
        if key is None and not head and body:
            body = self._block(value, column + 2)
            return [f"{' ' * column}- {body[0].lstrip()}", *body[1:]]
        return [f"{' ' * column}{lead} {head}".rstrip(), *body]

    def _laid_out(self, value: Plain, column: int, lead: int, style: str = "") -> tuple[str, list[str]]:
        """Returns the text after the key or dash, and the lines below it."""
        if value is None:
            return "", []
        if isinstance(value, str):
            block = _literal(value, column + self._step) if self._may_block else None
            return block or (_scalar(value, style), [])
        inline = _inline(value)
        if not value or (_is_flat(value) and column + lead + len(inline) < _WIDTH):
            return inline, []
        return "", self._block(value, column + self._step)

    def _block(self, value: Plain, column: int) -> list[str]:
        entries = value.items() if isinstance(value, dict) else ((None, each) for each in value or ())
        return [line for key, each in entries for line in self._entry(key, each, column)]

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self._spans = None

    def _column(self, position: int) -> int:
        return position - self.text.rfind("\n", 0, position) - 1

    def _line_end(self, position: int) -> int:
        return self.text.index("\n", position)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _is_flat(value: Plain) -> bool:
    """Whether the value fits the one-line style: it holds no mapping and no multi-line text."""
    if isinstance(value, str):
        return "\n" not in value
    parts = value.values() if isinstance(value, dict) else value or ()
    return not any(isinstance(each, dict) or not _is_flat(each) for each in parts)


def _literal(text: str, column: int) -> tuple[str, list[str]] | None:
    """Formats multi-line text as a block scalar, if a block can hold it exactly."""
    lines = text.removesuffix("\n").split("\n")
    is_plain = all(line.replace("\t", "").isprintable() for line in lines)
    if "\n" not in text or not is_plain or not lines[0][:1].strip() or not lines[-1][-1:].strip():
        return None
    return "|" if text.endswith("\n") else "|-", [line and " " * column + line for line in lines]


def _inline(value: Plain, style: str = "") -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if value is None:
        return "null"
    return _scalar(value, '"' if style != "'" and re.search(r"[,\[\]{}:?]|[!-~][，、：] ?[!-~]", value) else style)


def _scalar(text: str, style: str = "") -> str:
    """Keeps the scalar's quote style. Otherwise it adds quotes only if they are needed."""
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    if style != '"' and text.isprintable() and _reads_as_itself(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in quoted)


def _reads_as_itself(text: str) -> bool:
    """Whether the unquoted text parses to itself as a key, as a value and as a list item."""
    try:
        return read_plain(SourceFile("", f"{text}:\n- {text}\n- a: {text}\n")) == {text: [text, {"a": text}]}
    except ProjectError:
        return False
