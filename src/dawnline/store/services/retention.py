"""Finding and deleting history that no rule reads. A finder yields small batches, each from a short transaction.

The core reads `instance`, `task_state`, `input`, an instance's current `run`, unended attempts, `operation`, and the
plans of operations that have not succeeded. None of those is touched here.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, Table, and_, func, or_, select
from sqlalchemy import Engine as Database

from dawnline.core.state.states import ItemState
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, from_json
from dawnline.store.services import outbox

BATCH = 500

Keys = Sequence[Sequence[Any]]
"""Primary keys."""

_IDS_PER_SCAN = 20_000
_STAGING_SECONDS = 86400
_DEADLINE_SECONDS = 40 * 86400
_LOGS = "logs"

_UNENDED_RUN = select(t.run.c.number).join(t.operation).where(t.CURRENT_RUN, t.operation.c.ended.is_(None))
_IS_INACTIVE = and_(t.instance.c.over, ~_UNENDED_RUN.correlate(t.instance).exists())


def delete(connection: Connection, table: Table, keys: Keys) -> None:
    """For keys that differ in their last column only, or are few."""
    *leading, last = table.primary_key.columns
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for *start, end in keys:
        groups.setdefault(tuple(start), []).append(end)
    for group, ends in groups.items():
        same = (column == value for column, value in zip(leading, group, strict=True))
        connection.execute(table.delete().where(*same, last.in_(ends)))


def last_attempt_before(database: Database, time: float) -> int:
    return _last_before(database, t.attempt.c.id, t.attempt.c.started, time)


def attempts_to_keep(database: Database, ids: Collection[int], before: float) -> set[int]:
    """Returns the ids of attempts that are recent or belong to unfinished work, and ids not yet assigned."""
    c = t.attempt.c
    query = select(c.id).join(t.instance).where(c.id.between(min(ids), max(ids)))
    with database.begin() as connection:
        last: int = connection.execute(select(t.engine_state.c.attempt)).scalar_one()
        kept = connection.scalars(query.where(or_(c.ended.is_(None), c.ended >= before, ~_IS_INACTIVE)))
        return {*kept, *(id_ for id_ in ids if id_ > last)}


def attempts(database: Database, before: float) -> Iterator[Keys]:
    c = t.attempt.c
    query = select(c.id).join(t.instance).where(c.ended < before, _IS_INACTIVE)
    return _scan(database, query, c.id, last_attempt_before(database, before))


def log_pieces(database: Database, before: float) -> Iterator[Sequence[tuple[int, int, int]]]:
    """Yields the key and the size of each piece."""
    c = t.log_piece.c
    query = select(c.attempt_id, c.start, func.length(c.data)).select_from(t.log_piece.join(t.attempt).join(t.instance))
    query = query.where(t.attempt.c.ended < before, _IS_INACTIVE)
    return _scan(database, query, c.attempt_id, last_attempt_before(database, before))


def runs(database: Database, before: float) -> Iterator[Keys]:
    """An instance's current run holds its version and parameters, so it stays."""
    earlier = t.run.alias()
    query = select(earlier.c.instance_id, earlier.c.number).join(t.instance)
    query = query.where(
        t.instance.c.run > 1, earlier.c.number < t.instance.c.run, earlier.c.ended < before, _IS_INACTIVE
    )
    with database.connect() as connection:
        last = connection.scalar(select(func.max(t.instance.c.id))) or 0
    return _scan(database, query, t.instance.c.id, last)


def events(database: Database, before: float, now: float, *, of_users: bool) -> Iterator[Keys]:
    c, i = t.event.c, t.instance.c
    is_active = select(i.id).where(i.definition_id == c.definition_id, i.period == c.period, ~i.over)
    is_in_progress = select(t.operation.c.id).where(t.operation.c.id == c.operation_id, t.operation.c.ended.is_(None))
    query = select(c.sequence).where(c.time < before, c.actor.is_not(None) if of_users else c.actor.is_(None))
    # These events prevent a second alert for the same deadline.
    query = query.where(c.kind.not_in(("late", "deadline")) | (c.time < now - _DEADLINE_SECONDS))
    with database.connect() as connection:
        # The newest event stays. Otherwise SQLite would reuse its number, and readers would miss an event.
        last = (connection.scalar(select(func.max(c.sequence))) or 0) - 1
        read = _read_by_alerts(connection)
    last = min(last, read, _last_before(database, c.sequence, c.time, before))
    return _scan(database, query.where(~is_active.exists(), ~is_in_progress.exists()), c.sequence, last)


def _read_by_alerts(connection: Connection) -> int:
    """While the alerts collect stale instances for a summary, they must read those events again."""
    place = outbox.place(connection)
    spread = from_json(place.gathered).get("stale")
    return min(place.sequence, int(spread["after"])) if spread else place.sequence


def plans(database: Database, before: float) -> Iterator[Keys]:
    """Only of operations that have succeeded: `resume`, `repair` and `why` read the others."""
    c = t.operation.c
    has_plan = select(t.plan_item.c.ordinal).where(t.plan_item.c.operation_id == c.id).exists()
    query = select(c.id, c.counts).where(c.ended < before, has_plan)
    for page in _scan(database, query, c.id, _last_before(database, c.id, c.created, before)):
        for id_, counts in page:
            if set(from_json(counts)) <= {ItemState.SUCCESS}:
                yield from _plan(database, id_)


def orphaned_plans(database: Database, now: float) -> Iterator[Keys]:
    """Yields plans that were stored for a request that was never submitted, once later requests are a day old."""
    c, staged = t.operation.c, t.plan_item.c.operation_id
    with database.connect() as connection:
        known = set(connection.scalars(select(c.id)))
        last = connection.scalar(select(func.max(c.id)).where(c.created < now - _STAGING_SECONDS)) or 0
        unknown = (id_ for id_ in range(1, last) if id_ not in known)
        orphans = [id_ for id_ in unknown if connection.scalar(select(staged).where(staged == id_).limit(1))]
    for id_ in orphans:
        yield from _plan(database, id_)


def logs_purged_before(connection: Connection) -> float:
    return connection.scalar(select(t.purged.c.before).where(t.purged.c.subject == _LOGS)) or 0.0


def record_logs_purged(connection: Connection, before: float) -> None:
    Upsert(t.purged).run(connection, [{"subject": _LOGS, "before": max(before, logs_purged_before(connection))}])


def _plan(database: Database, operation: int) -> Iterator[Keys]:
    c = t.plan_item.c
    with database.connect() as connection:
        last = connection.scalar(select(func.max(c.ordinal)).where(c.operation_id == operation)) or 0
    return _scan(database, select(c.operation_id, c.ordinal).where(c.operation_id == operation), c.ordinal, last)


def _scan(database: Database, query: Select[*tuple[Any, ...]], key: ColumnElement[int], last: int) -> Iterator[Any]:
    """Reads by ranges of an indexed number, so that each statement is short however large the table is."""
    for start in range(0, last + 1, _IDS_PER_SCAN):
        with database.connect() as connection:
            rows = connection.execute(query.where(key.between(start, min(start + _IDS_PER_SCAN - 1, last)))).all()
        for offset in range(0, len(rows), BATCH):
            yield rows[offset : offset + BATCH]


def _last_before(database: Database, key: Column[int], time: Column[float], before: float) -> int:
    """Finds the last key before a time by binary search. Keys grow with time, and times have no index.

    A clock jump only delays a purge, because each row's own time decides whether it is deleted.
    """
    with database.connect() as connection:
        low, high = 0, connection.scalar(select(func.max(key))) or 0
        while low < high:
            middle = (low + high + 1) // 2
            row = connection.execute(select(key, time).where(key >= middle).order_by(key).limit(1)).first()
            low, high = (row[0], high) if row and row[1] < before else (low, middle - 1)
    return low
