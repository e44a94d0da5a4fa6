"""Stores the tasks that ran for their dates in an order that no plan expected."""

from collections.abc import Collection

from sqlalchemy import Connection, func, or_, select, true, tuple_

from dawnline.core.state.history import LateRead, LateWrite
from dawnline.core.state.instances import Instance
from dawnline.store.schema import tables as t

PER_READ = 500


def read(connection: Connection) -> tuple[list[LateWrite], list[LateRead]]:
    writes, reads = (connection.execute(select(each).limit(PER_READ)).all() for each in (t.late_write, t.late_read))
    return list(map(LateWrite._make, writes)), list(map(LateRead._make, reads))


def forget(connection: Connection, writes: Collection[LateWrite], reads: Collection[LateRead]) -> None:
    for table, rows in ((t.late_write, writes), (t.late_read, reads)):
        if rows:
            connection.execute(table.delete().where(tuple_(*table.columns).in_([tuple(row) for row in rows])))


def has_run_since(connection: Connection, instance: Instance, tasks: Collection[str], until: int | None) -> bool:
    """Whether another period has run one of some tasks since an instance last ran them all.

    Attempts with a higher id than `until` are not counted.
    """
    a, i = t.attempt.c, t.instance.c
    counted = a.task.in_(tasks) & (true() if until is None else a.id <= until)
    own = select(func.max(a.ended)).where(a.instance_id == instance.id, counted).group_by(a.task)
    if not (ends := list(filter(None, connection.scalars(own)))):
        return False
    others = select(a.id).join_from(t.instance, t.attempt).where(i.definition_id == instance.key.workflow, counted)
    others = others.where(i.period != instance.key.period, or_(a.ended.is_(None), a.ended > min(ends)))
    return connection.scalar(others.limit(1)) is not None
