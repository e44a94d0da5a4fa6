"""Copying the whole state from one database to another, of either kind."""

import time
from collections.abc import Collection
from uuid import uuid4

from sqlalchemy import Connection, LargeBinary, Table, func, select, text

from dawnline.core.state.states import LOCAL, Freeze, ItemState, TaskState
from dawnline.messages import Message
from dawnline.store.database import is_postgresql
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Cursor, Statement

_OF_THE_SERVERS = (t.server, t.lease)
_STATE = [table for table in t.metadata.sorted_tables if table not in _OF_THE_SERVERS]
_ROWS_PER_READ = 5000
_BLOBS_PER_READ = 10


def copy_state(source: Connection, target: Connection, without: Collection[Table] = ()) -> None:
    """Replace all that the target holds. Each connection is within one transaction, and both schemas are current."""
    if is_postgresql(target):  # Deleting would look for references to each row, some without an index.
        target.execute(text("TRUNCATE " + ", ".join(f'"{table.name}"' for table in _STATE)))
    else:
        for table in reversed(_STATE):
            target.execute(table.delete())
    for table in _STATE:
        if table not in without:
            _copy_table(table, source, target)
    if is_postgresql(target):
        sequence = func.pg_get_serial_sequence("event", "sequence")
        target.execute(select(func.setval(sequence, func.max(t.event.c.sequence))))
        for table in _STATE:
            target.execute(text(f'ANALYZE "{table.name}"'))


def detach_restored(connection: Connection) -> None:
    """Detaches a restored state from the homes, servers and workers that know what happened after the backup."""
    connection.execute(t.engine_state.update().values(identity=uuid4().hex, restored=True))
    connection.execute(t.server.delete())
    connection.execute(t.token.delete().where(t.token.c.role == "admin"))
    connection.execute(t.session.delete())  # Some sessions have been ended since the backup.
    # Alerts that were pending at the backup have most likely been sent since.
    unsent = t.alert.update().where(t.alert.c.state == "pending")
    error = Message("alerts.pending_at_backup")
    connection.execute(unsent.values(state="given_up", ended=time.time(), error=error, error_code=error.code))
    newest = select(func.coalesce(func.max(t.event.c.sequence), 0)).scalar_subquery()
    connection.execute(t.alert_cursor.update().values(sequence=newest, gathered="{}"))
    # Nobody knows whether these attempts ran on, so recovery must mark them lost.
    connection.execute(t.attempt.update().where(t.attempt.c.ended.is_(None)).values(queue=LOCAL, worker="unknown"))


def hold_unfinished(connection: Connection) -> tuple[int, int]:
    """Keep work that may have gone on after a backup from running again. Returns how many instances and operations."""
    instance, operation = t.instance.c, t.operation.c
    # An instance with only running tasks ends as lost, which also waits for an operator.
    is_to_start = t.task_state.c.state.in_((TaskState.WAITING, TaskState.QUEUED, TaskState.RETRYING))
    has_more = select(t.task_state.c.task).where(t.task_state.c.instance_id == instance.id, is_to_start).exists()
    held = connection.execute(t.instance.update().where(~instance.over, has_more).values(freeze=Freeze.HELD))
    under_way = t.operation.update().where(operation.ended.is_(None), ~operation.paused, ~operation.killed)
    has_pending = select(t.plan_item.c.ordinal).where(
        t.plan_item.c.operation_id == operation.id, t.plan_item.c.state == ItemState.PENDING
    )
    return held.rowcount, connection.execute(under_way.where(has_pending.exists()).values(paused=True)).rowcount


def count_rows(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _copy_table(table: Table, source: Connection, target: Connection) -> None:
    has_blobs = any(isinstance(column.type, LargeBinary) for column in table.columns)
    query = select(table).execution_options(yield_per=_BLOBS_PER_READ if has_blobs else _ROWS_PER_READ)
    with source.execute(query) as rows:
        if is_postgresql(target):
            columns = ", ".join(f'"{column.name}"' for column in table.columns)
            with target.connection.cursor().copy(f'COPY "{table.name}" ({columns}) FROM STDIN') as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            insert, cursor = Statement(table.insert()), Cursor(target)
            for page in rows.partitions():
                cursor.write(insert, page)
