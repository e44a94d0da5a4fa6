"""Updates a workflow's file from a workbook, and leaves its other lines unchanged."""

from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from dawnline.errors import InputError
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.excel.layout import SHEETS, Records
from dawnline.project.excel.rows import Remarks, SheetRow
from dawnline.project.excel.rows_to_workflows import Decoder
from dawnline.project.excel.workflow_builder import KeyPath, value_at
from dawnline.project.excel.workflows_to_rows import encode
from dawnline.project.problems import InvalidKeys, ProjectError
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.patch import Plain, read_plain, rewrite, with_value


def merged_text(source: SourceFile, wanted: dict[str, Plain]) -> str:
    """A workbook does not record whether a file says `after: a` or `after: [a]`. So the file is first converted to a
    workbook and back, and only the values that differ from that result are changed."""
    written = read_plain(source)
    text = rewrite(source, _merge(written, _exported(written), wanted))
    result = written if text == source.text else read_plain(SourceFile(source.path, text))
    # In these mappings, the order of the rows decides the order in which entries are shown and started.
    for key_path in [("params",), *(("tasks", name, "params") for name in _at(wanted, ("tasks",))), ("tasks",)]:
        if len(order := list(_at(wanted, key_path))) > 1 and order != list(_at(result, key_path)):
            text = _reordered(SourceFile(source.path, text), key_path, order)
    return text


def _exported(written: Plain) -> Plain:
    records: Records = defaultdict(list)
    try:
        encode("_", "", written, records)
    except InputError:
        return written
    rows = {}
    for sheet in SHEETS:
        columns = dict.fromkeys(sheet.by_key, ("", ""))
        rows[sheet] = [SheetRow(sheet, sheet.en, columns, at, each) for at, each in enumerate(records[sheet], 2)]
    builder = Decoder(lambda _: False, Remarks()).decode(rows, "UTC")["_"]
    return builder.document() if builder.is_complete else written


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


def _at(document: Plain, key_path: KeyPath) -> dict[str, Plain]:
    found = value_at(document, key_path)
    return found if isinstance(found, dict) else {}


def _reordered(source: SourceFile, key_path: KeyPath, order: list[str]) -> str:
    document = read_plain(source)
    entries = _at(document, key_path)
    with suppress(ProjectError):
        text = _with_lines_moved(source, key_path, order)
        if (result := read_plain(SourceFile(source.path, text))) == document and list(_at(result, key_path)) == order:
            return text
    # Entries that share a line cannot be moved, so rewrite the whole mapping.
    emptied = rewrite(source, with_value(document, key_path, ""))
    return rewrite(
        SourceFile(source.path, emptied), with_value(document, key_path, {key: entries[key] for key in order})
    )


def _with_lines_moved(source: SourceFile, key_path: KeyPath, order: list[str]) -> str:
    """Reorders entries together with the comments above them. The empty lines between entries stay in place."""
    node, _ = read_document(SourceFile("", source.text.removeprefix("\ufeff")), [], InvalidKeys()).find(key_path)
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
