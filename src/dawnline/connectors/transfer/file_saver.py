"""Saves a file atomically: a reader sees either the old file or the whole new file."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import ColumnMapping, RowBatch, Spool
from dawnline.connectors.transfer.context import RowCleaner, TransferContext
from dawnline.connectors.transfer.files.csv_reader import read_csv
from dawnline.connectors.transfer.files.output import CsvOutput, FileOutput, JsonLinesOutput, replacing
from dawnline.connectors.transfer.plan import Format, ReadOptions, TransferEnd
from dawnline.connectors.transfer.types import TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote


def save(context: TransferContext) -> None:
    plan, stage = context.plan, context.stage
    name, file_format = plan.target.file or "", plan.target.required_format()
    path = (stage.cwd / name).resolve()
    appends = plan.mode != "replace"
    if appends and (plan.key or file_format not in ("csv", "jsonl")):
        raise InputError(Message("sync.only_replace", file=name))
    mappings = context.propose_mappings()
    # CSV has no types, so values that come from another file are saved as they were written.
    mappings = context.typed(mappings) if file_format != "csv" else mappings
    stored_type = _output_class(file_format).stored_type
    mappings = [
        mapping._replace(column=TargetColumn(mapping.column.name, stored_type(mapping.column.type)))
        for mapping in mappings
    ]
    try:
        with replacing(path, stage) as file:
            target = plan.target
            if appends and path.exists():
                if file_format == "csv" and mappings:
                    target, mappings = _match_existing_file(path, target, mappings)
                with path.open("rb") as earlier:
                    shutil.copyfileobj(earlier, file)
            written = _write(context, RowCleaner(context, mappings), file, target)
            context.counter.check()
            if not (written or appends):
                context.refuse_emptying(name)
            context.before_commit(written)
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(Message("sync.cannot_write", file=name, reason=reason)) from None
    context.counter.written = written


def _output_class(file_format: Format) -> type[FileOutput]:
    if file_format == "parquet":
        from dawnline.connectors.transfer.files.parquet import ParquetOutput

        return ParquetOutput
    if file_format == "excel":
        from dawnline.connectors.transfer.files.excel_writer import WorkbookOutput

        return WorkbookOutput
    return CsvOutput if file_format == "csv" else JsonLinesOutput


def _match_existing_file(
    path: Path, target: TransferEnd, mappings: list[ColumnMapping]
) -> tuple[TransferEnd, list[ColumnMapping]]:
    """Adopts the separator and the column order of the existing file."""
    options = ReadOptions(encoding=target.encoding, separator=target.separator, quotes="enclose")
    earlier = read_csv(path, options, lambda line: None)
    names = [field.name for field in earlier.fields]
    if not names:
        return target, mappings
    given = [mapping.column.name for mapping in mappings]
    if sorted(names) != sorted(given):
        old, new = (", ".join(map(quote, each)) for each in (names, given))
        raise InputError(Message("sync.other_columns", file=target.file, existing=old, given=new))
    ordered = sorted(mappings, key=lambda mapping: names.index(mapping.column.name))
    return target.model_copy(update={"separator": earlier.separator}), ordered


def _write(context: TransferContext, cleaner: RowCleaner, file: BinaryIO, target: TransferEnd) -> int:
    columns = [mapping.column for mapping in cleaner.mappings]
    written = 0
    with closing(_output_class(target.required_format())(file, columns, target)) as output:
        checked = (cleaner.without(batch, output.find_dirty_rows(batch)) for batch in cleaner.batches())
        batches = (batch for batch in checked if context.counter.count(batch))
        places = [place for place, column in enumerate(columns) if column.name in cleaner.key]
        for batch in _last_of_each_key(batches, places, context) if places else batches:
            if context.stage.stop.is_set():
                raise StoppedError
            output.write(batch)
            written += len(batch.lines)
        context.counter.check()
        output.finish()
    return written


def _last_of_each_key(
    batches: Iterator[RowBatch], places: Sequence[int], context: TransferContext
) -> Iterator[RowBatch]:
    """Keeps the last row of each key. The keys go to a temporary SQLite database, which spills to disk."""
    key = ", ".join(f"k{place}" for place in places)
    with closing(Spool(context.stage.stop)) as spool, closing(sqlite3.connect("")) as keys:
        keys.execute(f"CREATE TABLE last (line INTEGER PRIMARY KEY, {key}, UNIQUE ({key}))")
        for batch in batches:
            spool.extend([batch])
            rows = zip(batch.lines.to_pylist(), *(batch.columns[place].to_pylist() for place in places), strict=True)
            keys.executemany(f"REPLACE INTO last VALUES (?{', ?' * len(places)})", rows)
        repeated = 0
        for batch in spool.batches():
            lines = batch.lines.to_pylist()
            found = keys.execute("SELECT line FROM last WHERE line BETWEEN ? AND ?", (lines[0], lines[-1]))
            kept = {line for (line,) in found}
            repeated += len(lines) - len(kept)
            yield batch.keeping(pa.array([line in kept for line in lines]))
    if repeated:
        context.stage.log(f"Rows left out because a later one has the same key: {repeated:,}.")
