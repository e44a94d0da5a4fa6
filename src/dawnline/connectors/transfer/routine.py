"""The routine of a `sync` task, which opens the source and writes its rows to the target.

A query's rows are first copied to disk. So a transfer never holds two sessions at once, which could deadlock on two
database files, and a slow source does not keep the target locked.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from dawnline.connectors.base.stage import Done, Handle, Stage
from dawnline.connectors.transfer.batches import RowBatch, RowSource, Spool
from dawnline.connectors.transfer.context import RowCounter, TransferContext
from dawnline.connectors.transfer.files.csv_reader import HIVE_SEPARATOR, read_csv
from dawnline.connectors.transfer.names import table_parts, table_sql
from dawnline.connectors.transfer.plan import OUTPUTS, Format, TransferPlan
from dawnline.connectors.transfer.table_loader import TableLoader
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import RowCounts

SourceFor = Callable[[Collection[str]], RowSource]
"""Takes the names of the target's columns, if the target exists. The names help to find a file's header."""
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "snappy": rb"\xff\x06\x00\x00sNaPpY",
    "7-Zip": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
}
_FORMATS: dict[str, tuple[bytes, Format | None]] = {
    "parquet": (rb"PAR1[\x00-\x08\x15]", "parquet"),
    "zip": (rb"PK\x03\x04", "excel"),
    "workbook": (rb"\xd0\xcf\x11\xe0", "excel"),
    "avro": (rb"Obj\x01", None),
}


class TransferError(InputError):
    def __init__(self, message: str, rows: RowCounts) -> None:
        super().__init__(message)
        self.rows = rows


def transfer(arguments: Mapping[str, Any], stage: Stage, before_commit: Callable[[Done], None] | None = None) -> Done:
    """Runs a transfer. A caller that reports a different result passes `before_commit`."""
    try:
        plan = TransferPlan.model_validate(arguments)
    except ValidationError as error:
        key = error.errors()[0]["loc"][-1]
        raise InputError(Message("sync.empty_key", key=key)) from None
    counter = RowCounter(plan.dirty_limit, stage.log)
    stage.log(f"From {plan.source} to {plan.target}, by {plan.mode}.")
    try:
        with closing(Spool(stage.stop)) as spool:
            _move(plan, stage, spool, counter, before_commit or stage.finish_with)
    except (InputError, OSError) as error:
        raise TransferError(str(error), counter.counts) from None
    finally:
        empty = f" Empty rows and repeated headers passed over: {counter.passed_over:,}." if counter.passed_over else ""
        stage.log(f"Rows: {counter.read:,} read, {counter.written:,} written, {counter.dirty:,} dirty.{empty}")
    return _done(plan, counter.counts)


def _done(plan: TransferPlan, counts: RowCounts) -> Done:
    return Done({name: str(counts.get(OUTPUTS[name])) for name in plan.outputs}, counts)


def _move(
    plan: TransferPlan, stage: Stage, spool: Spool, counter: RowCounter, before_commit: Callable[[Done], None]
) -> None:
    origin, target = plan.source, plan.target

    def context(source: RowSource) -> TransferContext:
        counter.unit = source.unit
        return TransferContext(
            plan, stage, source, counter, lambda rows: before_commit(_done(plan, {**counter.counts, "written": rows}))
        )

    file = _open_file(plan, stage, spool) if origin.connection is None else None
    source = file(()) if file and target.connection is None else None
    if origin.connection not in (None, target.connection):
        with stage.open(origin.connection or "") as handle:
            source = _read_database(handle, plan, spool)
    if source and target.connection is None:
        from dawnline.connectors.transfer.file_saver import save

        save(context(source))
        return
    written = target.table or ""
    with stage.open(target.connection or "", writes=[table_sql(table_parts(written))]) as handle:
        if not handle.connector.can_be_sync_target:
            raise InputError(Message("sync.not_a_target", database=handle.connector.title))
        table = handle.connector.writer_class()(handle, written, stage)
        table.begin()
        try:
            if file:
                source = file([*(column.name for column in table.columns() or ()), *table.generated])
            # A query on the same connection may read the target, so it runs after the target is locked.
            TableLoader(context(source or _read_database(handle, plan, spool)), table).run()
        except Exception:
            table.abandon()
            raise


def _open_file(plan: TransferPlan, stage: Stage, spool: Spool) -> SourceFor:
    """Does the slow part of the reading at once, before the target is locked."""
    origin = plan.source
    name = origin.file or ""
    path = stage.cwd / name
    file_format = origin.required_format()
    with _reading(name, path):
        _check_signature(path, file_format)
        source_for = _open_format(path, plan, stage.log, spool)

    def read(columns: Collection[str]) -> RowSource:
        with _reading(name, path):
            source = source_for({*columns, *plan.mapping, *plan.ignore, *plan.key, *plan.types})

        def batches() -> Iterator[RowBatch]:
            with _reading(name, path):
                yield from source.batches()

        nulls = origin.nulls or ((r"\N",) if source.separator == HIVE_SEPARATOR else ())
        return _with_nulls(replace(source, batches=batches), nulls)

    return read


def _read_database(handle: Handle, plan: TransferPlan, spool: Spool) -> RowSource:
    origin, connector = plan.source, handle.connector
    if origin.query is None:
        parts = table_parts(origin.table or "", lowercase=connector.lowercases_names)
        sql = f"SELECT * FROM {table_sql(parts, connector.quote_mark)}"
    else:
        from dawnline.connectors.transfer.statements import own_query

        sql = own_query(origin.query, origin.dialect, connector.dialect)
    fields = connector.reader()(handle.driver, sql, plan, spool)
    if not plan.is_same_kind:
        fields = [field._replace(type=replace(field.type, native="")) for field in fields]
    return _with_nulls(RowSource(fields, spool.batches), origin.nulls)


def _open_format(path: Path, plan: TransferPlan, log: Callable[[str], None], spool: Spool) -> SourceFor:
    origin = plan.source
    match origin.required_format():
        case "csv":
            return partial(read_csv, path, origin, log)
        case "jsonl":
            from dawnline.connectors.transfer.files.json_lines_reader import open_json_lines

            return open_json_lines(path, origin, spool, log)
        case "parquet":
            from dawnline.connectors.transfer.files.parquet import read_parquet

            source = read_parquet(path, origin, plan.ignore)
            return lambda names: source
        case "excel":
            from dawnline.connectors.transfer.files.excel_reader import open_workbook

            return open_workbook(path, origin, log)


@contextmanager
def _reading(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(Message("sync.no_file", path=path)) from None
    except (InputError, OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(Message("sync.cannot_read", file=name, reason=reason)) from None


def _with_nulls(source: RowSource, texts: tuple[str, ...]) -> RowSource:
    if not texts:
        return source
    nulls, null = pa.array(texts), pa.scalar(None, pa.string())

    def batches() -> Iterator[RowBatch]:
        for batch in source.batches():
            yield batch._replace(columns=[pc.if_else(pc.is_in(each, nulls), null, each) for each in batch.columns])

    return replace(source, batches=batches)


def _check_signature(path: Path, expected: Format) -> None:
    """Refuses a file that is compressed or has another format. Its reader would blame the encoding or separator."""
    with path.open("rb") as file:
        start = file.read(16)
    for name, signature in _COMPRESSIONS.items():
        if re.match(signature, start):
            raise InputError(Message("files.compressed", compression=name))
    for name, (signature, found) in _FORMATS.items():
        if found != expected and re.match(signature, start):
            raise InputError(Message(f"files.looks_like_{name}"))
