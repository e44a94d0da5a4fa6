"""Turns a source's batches into the target's columns, and sets aside the rows that those cannot hold."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import ColumnMapping, DirtyRow, RowBatch, RowSource, mask_without
from dawnline.connectors.transfer.row_counts import RowCounter, shown
from dawnline.connectors.transfer.values.conversion import Converter
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueFormat
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote


class RowCleaner(NamedTuple):
    source: RowSource
    mappings: Sequence[ColumnMapping]
    key: Collection[str]
    spelling: ValueFormat
    stop: threading.Event
    declared_numbers: Collection[str]
    """The columns to which the task gives a number type."""

    def batches(self) -> Iterator[RowBatch]:
        # Between equal native types, values are copied unconverted, including special ones such as infinity.
        converters = [
            None
            if mapping.field.type.native and mapping.field.type == mapping.column.type
            else self._converter(mapping)
            for mapping in self.mappings
        ]
        for batch in self.source.batches():
            if self.stop.is_set():
                raise StoppedError
            yield self._cleaned(batch, converters)

    def without(self, batch: RowBatch, reasons: Mapping[int, str]) -> RowBatch:
        """Removes rows, given by position, that were found to be dirty after conversion."""
        return _without(batch, reasons, batch, [mapping.column.name for mapping in self.mappings])

    def _converter(self, mapping: ColumnMapping) -> Converter:
        kind = mapping.column.type
        is_guessed = bool(kind.native) and kind.may_be_guessed and mapping.column.name not in self.declared_numbers
        return Converter(mapping.field, kind, replace(self.spelling, keeps_codes=is_guessed))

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
                reason = Message(
                    "sync.null_in_key" if mapping.column.name in self.key else "sync.null_refused", column=name
                )
                for position in pc.indices_nonzero(values.is_null()).to_pylist():
                    reasons.setdefault(position, reason)
            columns.append(values)
        return _without(batch._replace(columns=columns), reasons, batch, [field.name for field in self.source.fields])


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


def count(batch: RowBatch, counter: RowCounter) -> bool:
    """Counts a batch's rows. Returns whether it has rows and the load is still within its dirty limit."""
    counter.read += len(batch.lines) + len(batch.rejects)
    counter.passed_over += batch.passed_over
    counter.reject(batch.rejects)
    return len(batch.lines) > 0 and not counter.is_over
