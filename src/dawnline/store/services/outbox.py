"""Stores how far the alerts have read the events, their messages, and which channel knows of which incident."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, TextClause, Update, and_, func, or_, select, text, tuple_

from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState, ItemState
from dawnline.messages import Message
from dawnline.store.queries.reads import AnyRow, Rows, newest_first
from dawnline.store.schema import tables as t
from dawnline.store.schema.stored_messages import encode_message

State = Literal["pending", "sent", "given_up"]

_m, _n = t.alert.c, t.alert_notice.c
_PENDING = text(t.ALERT_PENDING)
_AT_ONCE = 500


class AlertChannel(NamedTuple):
    space: str
    name: str


class EventCursor(NamedTuple):
    turn: int
    """Grows with each save, so that only one of two readers with the same cursor can save."""
    sequence: int
    gathered: str


class OutboxMessage(NamedTuple):
    id: int
    space: str
    channel: str
    definition_id: int
    kind: str
    content: str
    follows: int | None = None


class SentNotice(NamedTuple):
    """Records that a channel has been told of an incident."""

    topic: str
    space: str
    channel: str
    mark: str
    alert_id: int


@dataclass
class AlertBatch:
    """What one pass over the events adds and removes."""

    before: EventCursor
    sequence: int
    gathered: str
    messages: list[OutboxMessage] = field(default_factory=list)
    told: list[SentNotice] = field(default_factory=list)
    recovered: list[SentNotice] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return (self.sequence, self.gathered) == self.before[1:] and not self.messages and not self.recovered


def place(connection: Connection) -> EventCursor:
    return EventCursor(*connection.execute(select(t.alert_cursor)).one())


def last_event(connection: Connection) -> int:
    return connection.scalar(select(func.max(t.event.c.sequence))) or 0


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(_m.id))) or 0


def events(connection: Connection, after: int, until: int, kinds: Collection[str], limit: int) -> Rows:
    c = t.event.c
    query = select(t.event).where(c.sequence > after, c.sequence <= until, c.kind.in_(kinds))
    return connection.execute(query.order_by(c.sequence).limit(limit)).all()


def save(connection: Connection, alerts: AlertBatch, now: float) -> None:
    """Saves the cursor and the messages in one transaction, or nothing if another reader has saved first."""
    turn = alerts.before.turn
    moved = t.alert_cursor.update().where(t.alert_cursor.c.turn == turn)
    if not connection.execute(moved.values(EventCursor(turn + 1, alerts.sequence, alerts.gathered)._asdict())).rowcount:
        return
    for notice in alerts.recovered:
        connection.execute(t.alert_notice.delete().where(tuple_(*t.alert_notice.primary_key) == tuple_(*notice[:4])))
    if alerts.messages:
        fresh = {"state": "pending", "created": now, "due": now, "tries": 0, "error": ""}
        connection.execute(t.alert.insert(), [each._asdict() | fresh for each in alerts.messages])
    if alerts.told:
        connection.execute(t.alert_notice.insert(), [each._asdict() for each in alerts.told])


def notices(connection: Connection, topics: Collection[str]) -> list[SentNotice]:
    return [SentNotice(*row) for row in connection.execute(select(t.alert_notice).where(_n.topic.in_(topics)))]


def notices_of(connection: Connection, alert: int) -> list[SentNotice]:
    return [SentNotice(*row) for row in connection.execute(select(t.alert_notice).where(_n.alert_id == alert))]


def topics_marked(connection: Connection, mark: str) -> list[str]:
    return list(connection.scalars(select(_n.topic).where(_n.mark == mark).distinct()))


def message(connection: Connection, alert: int) -> AnyRow:
    return connection.execute(select(t.alert).where(_m.id == alert)).one()


def still_stale(connection: Connection, after: int, until: int) -> list[InstanceKey]:
    """Returns the instances that a range of events marked stale and that still are, in the order of the events."""
    e, i = t.event.c, t.instance.c
    is_same = and_(e.definition_id == i.definition_id, e.period == i.period, t.SCHEDULED)
    query = select(i.definition_id, i.period).join_from(t.event, t.instance, is_same).order_by(e.sequence)
    rows = connection.execute(query.where(e.sequence > after, e.sequence <= until, e.kind == "stale", i.stale))
    return list(dict.fromkeys(InstanceKey(*row) for row in rows))


def is_staleness_spreading(connection: Connection, since: float) -> bool:
    """Whether more instances may still be marked stale, or be rerun by an operation created before `since`."""
    o = t.operation.c
    running = select(o.id).where(o.ended.is_(None), o.created <= since, ~o.paused).exists()
    return bool(connection.scalar(select(or_(select(t.sweep).exists(), running))))


def has_recovered(connection: Connection, operation: int) -> bool:
    """Whether all instances that an operation left unsuccessful have since succeeded, in any way."""
    p, i = t.plan_item.c, t.instance.c
    own = select(i.id).where(i.definition_id == p.definition_id, i.period == p.period, i.scope == p.scope)
    succeeded = own.where(i.state == InstanceState.SUCCESS, ~i.stale)
    left = select(p.ordinal).where(p.operation_id == operation, p.runs, p.state != ItemState.SUCCESS)
    unfinished = p.state.in_((ItemState.PENDING, ItemState.RUNNING))
    return connection.scalar(left.where(unfinished | ~succeeded.exists()).limit(1)) is None


def waiting_channels(connection: Connection) -> dict[AlertChannel, float]:
    """When each channel that has pending messages is next due."""
    query = select(_m.space, _m.channel, func.min(_m.due)).where(_PENDING).group_by(_m.space, _m.channel)
    return {AlertChannel(space, name): due for space, name, due in connection.execute(query)}


def due_messages(connection: Connection, channel: AlertChannel, now: float) -> Rows:
    """Returns the due messages. `awaited` is the content of the message that one follows, if that is pending.

    Messages with fewer tries come first, so that a message that is always refused does not block the others.
    """
    earlier = t.alert.alias().c
    awaited = select(earlier.content).where(earlier.id == _m.follows, earlier.state == "pending").scalar_subquery()
    query = select(t.alert, awaited.label("awaited")).where(_PENDING, _of(channel), _m.due <= now)
    return connection.execute(query.order_by(awaited.is_not(None), _m.tries, _m.id).limit(_AT_ONCE)).all()


def _of(channel: AlertChannel) -> ColumnElement[bool]:
    return (_m.space == channel.space) & (_m.channel == channel.name)


def begin_try(connection: Connection, alerts: Collection[int], due: float) -> None:
    """The messages are due again at `due` if no result of this try is recorded."""
    connection.execute(t.alert.update().where(_m.id.in_(alerts)).values(due=due, tries=_m.tries + 1))


def save_content(connection: Connection, alert: int, content: str) -> None:
    connection.execute(t.alert.update().where(_m.id == alert).values(content=content))


def _set_error(error: str, *conditions: ColumnElement[bool] | TextClause) -> Update:
    return t.alert.update().where(*conditions).values(error=error, error_code=encode_message(error))


def record_sent(connection: Connection, channel: AlertChannel, alerts: Collection[int], error: str, now: float) -> None:
    """`error` names the recipients that did not get them."""
    connection.execute(_set_error(error, _m.id.in_(alerts)).values(state="sent", ended=now))
    waiting = t.alert.update().where(_PENDING, _of(channel))
    connection.execute(waiting.where((_m.tries == 0) | _m.follows.in_(alerts)).values(due=now))


def failures(connection: Connection, channel: AlertChannel) -> int:
    return connection.scalar(select(func.max(_m.tries)).where(_PENDING, _of(channel))) or 0


def postpone(connection: Connection, alerts: Collection[int], error: str, due: float) -> None:
    connection.execute(_set_error(error, _m.id.in_(alerts)).values(due=due))


def postpone_channel(connection: Connection, channel: AlertChannel, error: str, begun: float, due: float) -> None:
    """Postpones all messages that were waiting when a try began, so that a dead channel costs one try at a time."""
    connection.execute(_set_error(error, _PENDING, _of(channel), _m.created <= begun).values(due=due))


def hold_until(connection: Connection, channel: AlertChannel, due: float) -> None:
    connection.execute(t.alert.update().where(_PENDING, _of(channel), _m.due < due).values(due=due))


def give_up(connection: Connection, alerts: Collection[int], error: str, now: float) -> None:
    """The recipients were not told, so they may get the incident again, and do not get its recovery."""
    for column, reason in ((_m.id, error), (_m.follows, Message("alerts.incident_not_sent"))):
        connection.execute(_set_error(reason, _PENDING, column.in_(alerts)).values(state="given_up", ended=now))
    connection.execute(t.alert_notice.delete().where(_n.alert_id.in_(alerts)))


def pending_since(connection: Connection, channel: AlertChannel, time: float) -> Rows:
    query = select(_m.id, _m.content).where(_PENDING, _of(channel), _m.created <= time)
    return connection.execute(query.limit(_AT_ONCE)).all()


def purge(connection: Connection, before: float) -> bool:
    """Deletes one batch of messages with their notices. Returns whether there may be more."""
    old = select(_m.id).where(_m.ended < before).order_by(_m.id).limit(_AT_ONCE).correlate(None)
    return connection.execute(t.alert.delete().where(_m.id.in_(old))).rowcount == _AT_ONCE


def listing(
    connection: Connection, space: str, workflow: int | None, states: Collection[State], before: int | None, limit: int
) -> Rows:
    query = select(t.alert).where(_m.space == space)
    if workflow is not None:
        query = query.where(_m.definition_id == workflow)
    if states:
        query = query.where(_m.state.in_(states))
    return newest_first(connection, query, _m.id, before, limit)
