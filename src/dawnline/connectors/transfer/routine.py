"""The routine of a `sync` task."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from pydantic import ValidationError

from dawnline.connectors.base.stage import Done, Stage
from dawnline.connectors.transfer.batches import RowSource, Spool
from dawnline.connectors.transfer.context import RowCounter, TransferContext
from dawnline.connectors.transfer.names import table_parts, table_sql
from dawnline.connectors.transfer.plan import OUTPUTS, TransferPlan
from dawnline.connectors.transfer.sources import open_file, read_database
from dawnline.connectors.transfer.table_loader import TableLoader
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import RowCounts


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

    file = open_file(plan, stage, spool) if origin.connection is None else None
    source = file(()) if file and target.connection is None else None
    if origin.connection not in (None, target.connection):
        with stage.open(origin.connection or "") as handle:
            source = read_database(handle, plan, spool)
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
            TableLoader(context(source or read_database(handle, plan, spool)), table).run()
        except Exception:
            table.abandon()
            raise
