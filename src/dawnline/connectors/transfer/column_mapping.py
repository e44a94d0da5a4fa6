"""Maps the source's columns to the target's, and chooses the columns of a new target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from threading import Event

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import Array, ColumnMapping, RowSource, SourceColumn
from dawnline.connectors.transfer.names import ascii_lower, find_name
from dawnline.connectors.transfer.plan import TransferPlan, WriteOptions
from dawnline.connectors.transfer.types import (
    BIGINT,
    DOUBLE,
    MOST_DIGITS,
    TEXT,
    ColumnType,
    Kind,
    TargetColumn,
    parse_type,
)
from dawnline.connectors.transfer.values.conversion import Converter, matches
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueFormat
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote

_MOST_LISTED = 12
_LOOKS_LIKE: dict[Kind, str] = {
    "timestamptz": r"\d+[-/]\d+[-/]\d+(?:[ T].*)?",
    "float": r"[-$€£¥￥(]{0,2}\d[\d.,]*(?:[%)]| ?[€元])?",
}


def propose_mappings(
    fields: Sequence[SourceColumn], rules: WriteOptions, log: Callable[[str], None]
) -> list[ColumnMapping]:
    """Maps each source column that is not ignored to its target name, with the source's type."""
    names = [field.name for field in fields]
    renamed = {_required(name, names, "mapping"): to for name, to in rules.mapping.items()}
    ignored = {find_name(name, dict.fromkeys(names)) for name in rules.ignore}
    mappings = []
    for position, field in enumerate(fields):
        if field.name in ignored:
            continue
        if field.name not in renamed and find_name(field.name, renamed.values()):
            log(f'The source\'s own "{field.name}" is left out, as "mapping" fills that column from another.')
            continue
        mappings.append(ColumnMapping(position, field, TargetColumn(renamed.get(field.name, field.name), field.type)))
    if fields and not mappings:
        raise InputError(Message("sync.all_ignored"))
    _check_distinct(mappings)
    return mappings


def add_types(
    mappings: Sequence[ColumnMapping], source: RowSource, rules: WriteOptions, value_format: ValueFormat, stop: Event
) -> list[ColumnMapping]:
    """Adds the types for a new target. Inferring a type may read the whole source."""
    names = [mapping.column.name for mapping in mappings]
    types = {_required(name, names, "types"): parse_type(kind) for name, kind in rules.types.items()}
    guesses = {
        mapping: TypeInference(mapping.field, value_format)
        for mapping in mappings
        if mapping.field.guesses and mapping.column.name not in types
    }
    for batch in source.batches() if guesses else ():
        if stop.is_set():
            raise StoppedError
        for mapping, guess in guesses.items():
            guess.observe(batch.columns[mapping.position])
        if not any(guess.has_candidates for guess in guesses.values()):
            break
    types |= {mapping.column.name: guess.type for mapping, guess in guesses.items()}
    return [
        mapping._replace(column=TargetColumn(name, types.get(name, mapping.field.type)))
        for mapping, name in zip(mappings, names, strict=True)
    ]


def in_lower_case(mappings: Sequence[ColumnMapping], rules: WriteOptions) -> list[ColumnMapping]:
    """Lowercases the names as the database does without quotes, so that a header's letter case does not matter."""
    folded = [ascii_lower(mapping.column.name) for mapping in mappings]  # The database folds only A to Z.
    return [
        mapping._replace(column=mapping.column._replace(name=name))
        if folded.count(name) == 1 and mapping.column.name not in rules.mapping.values()
        else mapping
        for mapping, name in zip(mappings, folded, strict=True)
    ]


def map_to_columns(
    mappings: Sequence[ColumnMapping], columns: Sequence[TargetColumn], table: str, plan: TransferPlan
) -> list[ColumnMapping]:
    by_name = {column.name: column for column in columns}
    found = []
    for mapping in mappings:
        name = find_name(mapping.column.name, by_name)
        if name is None:
            raise _no_column(mapping, mappings, list(by_name), table, plan)
        found.append(mapping._replace(column=by_name[name]))
    _check_distinct(found)
    filled = {mapping.column.name for mapping in found}
    needed = [each.name for each in columns if not (each.nullable or each.has_default or each.name in filled)]
    if needed and plan.mode != "upsert":
        raise InputError(Message("sync.required_columns", table=table, columns=_listed(needed)))
    return found


def _no_column(
    mapping: ColumnMapping, mappings: Sequence[ColumnMapping], columns: Sequence[str], table: str, plan: TransferPlan
) -> InputError:
    filled = {find_name(each.column.name, columns) for each in mappings} - {None}
    free = [name for name in columns if name not in filled]
    origin, name = plan.source, quote(mapping.column.name)
    where = origin.file or origin.table or Message("sync.the_query")
    if mapping.field.line:
        code = "sync.row_of_file" if origin.file_format == "excel" else "sync.line_of_file"
        where = Message(code, number=mapping.field.line, file=origin.file)
    if not filled and mapping.field.line and origin.file_format != "jsonl" and not origin.columns:
        listed = _listed(columns)
        return InputError(Message("sync.no_matching_column", table=table, name=name, columns=listed, place=where))
    hint = did_you_mean(mapping.column.name, free) or ";"
    return InputError(Message("sync.new_column", place=where, table=table, name=name, hint=hint))


def check_letter_case(mappings: Sequence[ColumnMapping]) -> None:
    """Refuses names that differ only in letter case, for a database that treats them as one column."""
    seen: dict[str, str] = {}
    for mapping in mappings:
        name = mapping.column.name
        if (first := seen.setdefault(name.lower(), name)) != name:
            raise InputError(Message("sync.columns_differ_in_case", first=quote(first), second=quote(name)))


def key_of(mappings: Sequence[ColumnMapping], rules: WriteOptions) -> list[str]:
    """Returns the key's columns by their names in the target."""
    names = [mapping.column.name for mapping in mappings]
    mapped = (name if find_name(name, names) else rules.mapping.get(name, name) for name in rules.key)
    return list(dict.fromkeys(_required(name, names, "key") for name in mapped))


def _required(name: str, names: Sequence[str], key: str) -> str:
    if (found := find_name(name, names)) is None:
        remedy = did_you_mean(name, names) or Message("sync.use_one_of", names=_listed(names))
        raise InputError(Message(f"sync.unknown_column_in_{key}", name=quote(name), hint=remedy))
    return found


def _check_distinct(mappings: Iterable[ColumnMapping]) -> None:
    seen = set()
    for mapping in mappings:
        if mapping.column.name in seen:
            raise InputError(Message("sync.duplicate_target_column", name=quote(mapping.column.name)))
        seen.add(mapping.column.name)


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    listed = ", ".join(map(quote, every[:_MOST_LISTED]))
    return Message("sync.and_more", names=listed) if len(every) > _MOST_LISTED else listed


class TypeInference:
    """Finds the first type that holds all the values of a column exactly, if its source declares no type."""

    def __init__(self, field: SourceColumn, value_format: ValueFormat) -> None:
        self._field = field
        self._note = value_format.note
        guessing = replace(value_format, is_guess=True, note=lambda line: None)
        self._candidates = {kind: Converter(field, _widest(kind), guessing) for kind in field.guesses}
        self._has_values = False
        self._is_bigint = field.type.kind != "decimal"
        self._whole_digits = 1
        self._scale = 0

    @property
    def has_candidates(self) -> bool:
        return bool(self._candidates)

    def observe(self, values: Array) -> None:
        mismatches: dict[Kind, str] = {}
        for kind, converter in list(self._candidates.items()):
            converted, faults = converter.convert(values)
            # An ambiguous value does not make the column text. The load later stops at that value and explains the fix.
            if unfit := [position for position, fault in faults.items() if not isinstance(fault, AmbiguousError)]:
                del self._candidates[kind]
                mismatches[kind] = values[unfit[0]].as_py()
            elif faults or converted.null_count < len(converted):
                self._has_values = True
                if kind == "decimal":
                    self._measure(converted.drop_null())
        if mismatches and not self._candidates:
            self._explain(values, mismatches)

    def _explain(self, values: Array, mismatches: dict[Kind, str]) -> None:
        """Logs why a column that is almost all numbers or dates became text, which is seldom intended."""
        for kind, pattern in _LOOKS_LIKE.items():
            mismatch = mismatches.get(kind)
            alike = matches(values, pattern)
            if mismatch and not mismatch.isdigit() and alike.true_count >= max(alike.false_count, 1):
                self._note(
                    f"{quote(self._field.name)} becomes text because of {quote(mismatch)}; if it should not, drop the "
                    'target and add "nulls" or "types".'
                )
                return

    @property
    def type(self) -> ColumnType:
        kind = next(iter(self._candidates), None)
        if kind is None or not (self._has_values or self._field.type.kind == "decimal"):
            return TEXT
        if kind != "decimal":
            return _widest(kind)
        if self._is_bigint and not self._scale:
            return BIGINT
        digits = self._whole_digits + self._scale
        return ColumnType("decimal", digits, self._scale, measured=True) if digits <= MOST_DIGITS else TEXT

    def _measure(self, numbers: Array) -> None:
        if not len(numbers):
            return
        unsigned = pc.ascii_ltrim(numbers, "-")
        length, point = pc.binary_length(unsigned), pc.find_substring(unsigned, ".")
        whole = pc.if_else(pc.less(point, 0), length, point)
        self._whole_digits = max(self._whole_digits, pc.max(whole).as_py())
        self._scale = max(self._scale, pc.max(pc.subtract(length, whole)).as_py() - 1)
        if self._is_bigint and not self._scale:
            try:
                numbers.cast(pa.int64())
            except pa.ArrowInvalid:
                self._is_bigint = False


def _widest(kind: Kind) -> ColumnType:
    return DOUBLE if kind == "float" else ColumnType(kind, scale=6 if kind.startswith("time") else None)
