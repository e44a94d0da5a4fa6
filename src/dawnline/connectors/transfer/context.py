"""The steps that loading a table and saving a file share: mapping the columns, converting values and counting rows.

A row that the target cannot hold is dirty. Dirty rows go to the log, which reaches the user from any worker.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from zoneinfo import ZoneInfo

import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.stage import Stage
from dawnline.connectors.transfer.batches import ColumnMapping, DirtyRow, RowBatch, RowSource, mask_without
from dawnline.connectors.transfer.column_mapping import add_types, key_of, propose_mappings
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.types import NUMBERS, parse_type
from dawnline.connectors.transfer.values.conversion import Converter
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueFormat
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.model.jobs import RowCounts

COUNTED_PAST_LIMIT = 1000
"""A load that is over its dirty limit reads this many more dirty rows, so that one run shows most problems."""


class RowCounter:
    def __init__(self, limit: int, log: Callable[[str], None]) -> None:
        self.read = self.written = self.dirty = self.passed_over = 0
        self.unit = "row"
        self._limit = limit
        self._log = log
        self._first: DirtyRow | None = None

    @property
    def counts(self) -> RowCounts:
        return {"read": self.read, "written": self.written, "dirty": self.dirty}

    def count(self, batch: RowBatch) -> bool:
        """Counts a batch's rows. Returns whether it has rows and the load is still within its dirty limit."""
        self.read += len(batch.lines) + len(batch.rejects)
        self.passed_over += batch.passed_over
        self.reject(batch.rejects)
        return len(batch.lines) > 0 and self.dirty <= self._limit

    def reject(self, rejects: Iterable[DirtyRow]) -> None:
        most = self._limit + COUNTED_PAST_LIMIT
        found = sorted(rejects)
        if not found:
            return
        self._log("\n".join(self._entry(each) for each in found[: most - self.dirty]))
        self._first = self._first or found[0]
        self.dirty += len(found)
        if self.dirty >= most:
            raise self._failure("sync.dirty_at_least")

    def check(self) -> None:
        if self.dirty > self._limit:
            raise self._failure("sync.dirty_exactly")

    def _entry(self, reject: DirtyRow) -> str:
        row = reject.row.replace("\r", "\\r").replace("\n", "\\n")
        return f"Dirty {self.unit} {reject.line}: {reject.reason} | {row}"

    def _failure(self, count_code: str) -> InputError:
        assert self._first is not None
        count = Message(count_code, count=self.dirty)
        place, reason = Message(f"sync.place_{self.unit}", number=self._first.line), self._first.reason
        return InputError(Message("sync.too_dirty", count=count, limit=self._limit, place=place, reason=reason))


def shown(names: Sequence[str], values: Iterable[object]) -> str:
    """Formats a whole row for the log, so that NULL and empty text differ."""
    return json.dumps(dict(zip(names, values, strict=True)), ensure_ascii=False, default=str)


@dataclass(frozen=True, slots=True)
class TransferContext:
    plan: TransferPlan
    stage: Stage
    source: RowSource
    counter: RowCounter
    before_commit: Callable[[int], None]
    """Takes the number of rows that the commit will write."""

    def propose_mappings(self) -> list[ColumnMapping]:
        return propose_mappings(self.source.fields, self.plan, self.stage.log) if self.source.fields else []

    def typed(self, mappings: list[ColumnMapping]) -> list[ColumnMapping]:
        return add_types(mappings, self.source, self.plan, self.value_format(), self.stage.stop)

    def refuse_emptying(self, target: str) -> None:
        """Refuses a load that has no rows and would empty the target, unless the task allows that."""
        if not self.plan.allow_empty:
            raise InputError(Message("sync.all_dirty" if self.counter.dirty else "sync.empty_source", target=target))

    def value_format(self) -> ValueFormat:
        zone, note = ZoneInfo(self.stage.timezone), cache(self.stage.log)
        options, source = self.plan.source, self.source
        return ValueFormat(zone, note, options.date_order, options.decimal, source.separator, source.is_typed_by_hand)


class RowCleaner:
    def __init__(self, context: TransferContext, mappings: Sequence[ColumnMapping]) -> None:
        self.source, self.mappings, self._context = context.source, mappings, context
        self.key = key_of(mappings, context.plan) if mappings else []
        self.names = [mapping.column.name for mapping in mappings]
        for mapping in mappings:
            if mapping.column.type.kind == "json":
                self.source.keep_as_json(mapping.field.name)

    def batches(self) -> Iterator[RowBatch]:
        value_format, types = self._context.value_format(), self._context.plan.types
        numbers = {find_name(name, self.names) for name, kind in types.items() if parse_type(kind).kind in NUMBERS}
        converters = [_converter(mapping, value_format, numbers) for mapping in self.mappings]
        for batch in self.source.batches():
            if self._context.stage.stop.is_set():
                raise StoppedError
            yield self._cleaned(batch, converters)

    def without(self, batch: RowBatch, reasons: Mapping[int, str]) -> RowBatch:
        """Removes rows, given by position, that were found to be dirty after conversion."""
        return _without(batch, reasons, batch, self.names)

    def _cleaned(self, batch: RowBatch, converters: Sequence[Converter | None]) -> RowBatch:
        columns = []
        reasons: dict[int, str] = {}
        for mapping, converter in zip(self.mappings, converters, strict=True):
            name, written = quote(mapping.field.name), batch.columns[mapping.position]
            values, faults = converter.convert(written) if converter else (written, {})
            for position, fault in faults.items():
                reason = Message("sync.bad_value", column=name, value=quote(written[position].as_py()), reason=fault)
                if isinstance(fault, AmbiguousError):
                    place = Message(f"sync.place_{self.source.unit}", number=batch.lines[position].as_py())
                    raise InputError(Message("sync.ambiguous_value", place=place, reason=reason))
                reasons.setdefault(position, reason)
            if values.null_count and (mapping.column.name in self.key or not mapping.column.nullable):
                code = "sync.null_in_key" if mapping.column.name in self.key else "sync.null_refused"
                reason = Message(code, column=name)
                for position in pc.indices_nonzero(values.is_null()).to_pylist():
                    reasons.setdefault(position, reason)
            columns.append(values)
        return _without(batch._replace(columns=columns), reasons, batch, [field.name for field in self.source.fields])


def _converter(mapping: ColumnMapping, value_format: ValueFormat, declared: Collection[str | None]) -> Converter | None:
    """`declared` has the columns to which the task gives a number type."""
    kind = mapping.column.type
    if kind.native and mapping.field.type == kind:
        return None  # Between equal native types, values are copied unconverted, including infinity.
    is_guessed = bool(kind.native) and kind.may_be_guessed and mapping.column.name not in declared
    return Converter(mapping.field, kind, replace(value_format, keeps_codes=is_guessed))


def _without(batch: RowBatch, reasons: Mapping[int, str], original: RowBatch, names: Sequence[str]) -> RowBatch:
    if not reasons:
        return batch
    positions = list(reasons)
    lines = batch.lines.take(positions).to_pylist()
    rows = zip(*(column.take(positions).to_pylist() for column in original.columns), strict=True)
    rejects = [
        DirtyRow(line, reason, shown(names, row))
        for line, reason, row in zip(lines, reasons.values(), rows, strict=True)
    ]
    return batch.keeping(mask_without(positions, len(batch.lines)))._replace(rejects=[*batch.rejects, *rejects])
