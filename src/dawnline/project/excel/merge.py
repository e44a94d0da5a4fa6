"""Bringing a workflow's file to what a workbook says, and leaving the rest of its lines as they are."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from dawnline.errors import InputError
from dawnline.project.excel.diagnostics import Remarks
from dawnline.project.excel.rows import as_rows
from dawnline.project.excel.rows_to_workflows import Decoder
from dawnline.project.excel.workflows_to_rows import encode, no_records
from dawnline.project.problems import InvalidKeys, ProjectError
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import Plain, read_plain, rewrite, with_value

_Way = tuple[str, ...]


def merged_text(source: SourceFile, wanted: dict[str, Plain]) -> str:
    """A workbook does not keep whether a file says `after: a` or `after: [a]`. So it is compared with the file as that
    would come back from a workbook, and only what differs from that is changed."""
    written = read_plain(source)
    text = rewrite(source, _merge(written, _exported(written), wanted))
    result = written if text == source.text else read_plain(SourceFile(source.path, text))
    for way in _ordered(wanted):
        if (order := list(_at(wanted, way))) != list(_at(result, way)):
            text = _reordered(SourceFile(source.path, text), way, order)
    return text


def _exported(written: Plain) -> Plain:
    records = no_records()
    try:
        encode("_", "", written, records)
    except InputError:
        return written
    sketch = Decoder(as_rows(records), lambda _: False, "UTC", Remarks()).decode()["_"]
    return sketch.document() if sketch.is_whole else written


def _merge(written: Plain, exported: Plain, wanted: Plain) -> Plain:
    if exported == wanted:
        return written
    if not (isinstance(written, dict) and isinstance(exported, dict) and isinstance(wanted, dict)):
        return wanted
    unset = {key: None for key, value in written.items() if value is None and key not in exported}
    return unset | {
        key: _merge(written[key], exported[key], value) if key in written and key in exported else value
        for key, value in wanted.items()
    }


def _at(document: Plain, way: _Way) -> dict[str, Plain]:
    for key in way:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _ordered(document: Plain) -> Iterator[_Way]:
    """The mappings in which the order of the rows is the order in which things are shown and started."""
    ways = [("params",), *(("tasks", name, "params") for name in _at(document, ("tasks",))), ("tasks",)]
    return (way for way in ways if len(_at(document, way)) > 1)


def _reordered(source: SourceFile, way: _Way, order: list[str]) -> str:
    document = read_plain(source)
    entries = _at(document, way)
    with suppress(ProjectError):
        text = _with_lines_moved(source, way, order)
        if (result := read_plain(SourceFile(source.path, text))) == document and list(_at(result, way)) == order:
            return text
    # Entries that share a line are written anew.
    emptied = rewrite(source, with_value(document, way, ""))
    return rewrite(SourceFile(source.path, emptied), with_value(document, way, {key: entries[key] for key in order}))


def _with_lines_moved(source: SourceFile, way: _Way, order: list[str]) -> str:
    """Each entry takes along the comments above it. The empty lines between entries stay where they are."""
    node, _ = read_document(SourceFile("", source.text.removeprefix("\ufeff")), [], InvalidKeys()).find(way)
    lines = source.text.removesuffix("\n").split("\n")
    heads = {key: entry.line - 1 for key, entry in node.entries.items()}
    last = max(heads.values())
    column = _indent(lines[last])
    end = next((at for at in range(last + 1, len(lines)) if lines[at].strip() and _indent(lines[at]) <= column), None)
    starts = []
    for start in heads.values():
        while start and lines[start - 1].startswith(" " * column + "#"):
            start -= 1
        starts.append(start)
    blocks, gaps = {}, []
    for key, (start, stop) in zip(heads, pairwise([*starts, end or len(lines)]), strict=True):
        length = max((at + 1 for at in range(start, stop) if lines[at].strip()), default=start)
        blocks[key] = lines[start:length]
        gaps.append(lines[length:stop])
    moved = [line for key, gap in zip(order, gaps, strict=True) for line in (*blocks[key], *gap)]
    return "\n".join([*lines[: starts[0]], *moved, *lines[end or len(lines) :], ""])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
