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
    links: Sequence[ColumnMapping]
    key: Collection[str]
    spelling: ValueFormat
    stop: threading.Event
    declared_numbers: Collection[str]
    """The columns to which the task gives a number type."""

    def batches(self) -> Iterator[RowBatch]:
        # Between equal types of one kind of database even its oddest values, such as infinity, go as they are.
        converters = [
            None if link.field.type.native and link.field.type == link.column.type else self._converter(link)
            for link in self.links
        ]
        for batch in self.source.batches():
            if self.stop.is_set():
                raise StoppedError
            yield self._cleaned(batch, converters)

    def without(self, batch: RowBatch, reasons: Mapping[int, str]) -> RowBatch:
        """For rows, by position, that are found dirty after they were converted."""
        return _without(batch, reasons, batch, [link.column.name for link in self.links])

    def _converter(self, link: ColumnMapping) -> Converter:
        kind = link.column.type
        is_guessed = bool(kind.native) and kind.may_be_guessed and link.column.name not in self.declared_numbers
        return Converter(link.field, kind, replace(self.spelling, keeps_codes=is_guessed))

    def _cleaned(self, batch: RowBatch, converters: Sequence[Converter | None]) -> RowBatch:
        columns = []
        reasons: dict[int, str] = {}
        for link, converter in zip(self.links, converters, strict=True):
            name, written = quote(link.field.name), batch.columns[link.position]
            values, faults = converter.convert(written) if converter else (written, {})
            for position, fault in faults.items():
                reason = Message("sync.bad_value", column=name, value=quote(written[position].as_py()), reason=fault)
                if isinstance(fault, AmbiguousError):
                    place = Message(f"sync.place_{self.source.unit}", number=batch.lines[position].as_py())
                    raise InputError(Message("sync.ambiguous_value", place=place, reason=reason))
                reasons.setdefault(position, reason)
            if values.null_count and (link.column.name in self.key or not link.column.nullable):
                reason = Message(
                    "sync.null_in_key" if link.column.name in self.key else "sync.null_refused", column=name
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


def count(batch: RowBatch, tally: RowCounter) -> bool:
    """Returns whether the batch has rows that are worth writing."""
    tally.read += len(batch.lines) + len(batch.rejects)
    tally.passed_over += batch.passed_over
    tally.reject(batch.rejects)
    return len(batch.lines) > 0 and not tally.is_over
