"""Reads JSON Lines: one object a line, whose keys are the columns."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from dawnline.connectors.base.connection import Log
from dawnline.connectors.transfer.batches import (
    BATCH_BYTES,
    DirtyRow,
    RowBatch,
    RowSource,
    SourceColumn,
    Spool,
    from_rows,
)
from dawnline.connectors.transfer.files.decimal_marks import with_decimal_check
from dawnline.connectors.transfer.files.text_file import TextFile, open_text
from dawnline.connectors.transfer.names import folded
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.connectors.transfer.types import MOMENTS, ColumnType
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

_MAX_KEYS = 4096


class _Number(str):
    """A number kept as it was written, because a float would round it."""

    __slots__ = ()


class _Key(NamedTuple):
    first_line: int
    kinds: set[type]


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError
    return members


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object)


def open_json_lines(path: Path, options: ReadOptions, spool: Spool, log: Log) -> Callable[[Collection[str]], RowSource]:
    """Reads the whole file before any row is loaded, because any line may add a key."""
    keys: dict[str, _Key] = {}
    with open_text(path, options.encoding) as file:
        spool.extend(_batches(file, keys))
    return partial(_source, path, options, spool, log, keys)


def _source(
    path: Path, options: ReadOptions, spool: Spool, log: Log, keys: dict[str, _Key], expected: Collection[str]
) -> RowSource:
    keys_by_column = _group_keys(list(keys), spool, expected)
    for first, *others in filter(lambda names: len(names) > 1, keys_by_column.values()):
        log(f"The keys {', '.join(map(quote, (first, *others)))} are read as one column.")
    kinds = {name: set().union(*(keys[each].kinds for each in names)) for name, names in keys_by_column.items()}
    fields = [_field(name, seen - {type(None)})._replace(line=keys[name].first_line) for name, seen in kinds.items()]
    as_json = {field.name for field in fields if field.type.kind == "json"}
    if options.decimal == "comma" and (mixed := [name for name, seen in kinds.items() if {str, _Number} <= seen]):
        raise InputError(Message("files.numbers_and_strings", column=quote(mixed[0])))

    def by_key() -> Iterator[RowBatch]:
        if not any(str in kinds[name] for name in as_json):
            yield from spool.batches(len(keys))
            return
        with open_text(path, options.encoding) as file:  # Strings were spooled without their quotes.
            yield from _batches(file, keys, {each for name in as_json for each in keys_by_column[name]})

    def batches() -> Iterator[RowBatch]:
        for batch in by_key():
            columns = dict(zip(keys, batch.columns, strict=True))
            merged = [reduce(pc.coalesce, map(columns.get, names)) for names in keys_by_column.values()]
            yield batch._replace(columns=merged)

    def strings() -> Iterator[RowBatch]:
        for batch in batches():
            columns = zip(fields, batch.columns, strict=True)
            yield batch._replace(columns=[column[:0] if field.has_point else column for field, column in columns])

    return with_decimal_check(RowSource(fields, batches, "line", keep_as_json=as_json.add), options, strings)


def _group_keys(names: list[str], spool: Spool, expected: Collection[str]) -> Mapping[str, list[str]]:
    """Returns the keys of each column. As in a header, keys that differ only in case or spacing are one column.

    They stay separate if a line has values for two of them, or if the target or the task names two of them.
    """
    groups = defaultdict(list)
    for name in names:
        groups[folded(name)].append(name)
    alike = [group for group in groups.values() if len(group) > 1 and sum(name in expected for name in group) < 2]
    for batch in spool.batches(len(names)) if alike else ():
        columns = dict(zip(names, batch.columns, strict=True))
        alike = [
            group
            for group in alike
            if sum(len(columns[name].drop_null()) for name in group)
            == len(pc.coalesce(*map(columns.get, group)).drop_null())
        ]
    merged = {name: group for group in alike for name in group}
    return {name: group for name in names if (group := merged.get(name, [name]))[0] == name}


def _batches(file: TextFile, keys: dict[str, _Key], as_json: Collection[str] = ()) -> Iterator[RowBatch]:
    number = 0
    while block := file.block(BATCH_BYTES).splitlines():
        objects, lines = [], []
        rejects: list[DirtyRow] = []
        for line in block:
            number += 1
            if not (text := line.decode().strip()):
                continue
            if not (keys or rejects) and (text == "{" or text.startswith(("[{", "[ ")) or text in ("[", "[]")):
                raise InputError(Message("files.json_document"))
            try:
                members = _members(text)
            except InputError as error:
                rejects.append(DirtyRow(number, str(error), text))
                continue
            if not members:
                continue
            for name, value in members.items():
                if name not in keys:
                    keys[name] = _Key(number, set())
                keys[name].kinds.add(type(value))
            if len(keys) > _MAX_KEYS:
                raise InputError(Message("files.too_many_keys", limit=_MAX_KEYS, line=number))
            objects.append(members)
            lines.append(number)
        rows = [[_text(members.get(name), name in as_json) for name in keys] for members in objects]
        passed_over = len(block) - len(rows) - len(rejects)
        yield from_rows(rows, lines, len(keys))._replace(rejects=rejects, passed_over=passed_over)


def _members(text: str) -> dict[str, Any]:
    try:
        members = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            _nested(members).encode()
    except json.JSONDecodeError as error:
        rest = quote(text[error.pos :][:20])
        raise InputError(Message("files.bad_json", text=rest, error=error.msg.lower())) from None
    except UnicodeError:
        raise InputError(Message("files.lone_surrogate")) from None
    except _RepeatedKeyError:
        raise InputError(Message("files.repeated_key")) from None
    except RecursionError:
        raise InputError(Message("files.nested_too_deeply")) from None
    if not isinstance(members, dict):
        raise InputError(Message("files.not_an_object"))
    return members


def _text(value: Any, is_json: bool) -> str | None:
    return value if value is None or (isinstance(value, str) and not is_json) else _nested(value)


def _nested(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join([f"{_nested(name)}:{_nested(member)}" for name, member in value.items()]) + "}"
    if isinstance(value, list):
        return f"[{','.join([_nested(item) for item in value])}]"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _field(name: str, kinds: set[type]) -> SourceColumn:
    if kinds == {_Number}:
        return SourceColumn(name, guesses=("decimal", "float"), has_point=True)
    if kinds == {bool}:
        return SourceColumn(name, ColumnType("boolean"))
    if kinds & {dict, list}:
        return SourceColumn(name, ColumnType("json"))
    # JSON has no dates, but it has numbers: digits in a string are meant as text.
    return SourceColumn(name, guesses=MOMENTS if kinds == {str} else ())
