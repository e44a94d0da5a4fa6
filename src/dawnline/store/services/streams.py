"""Streams, their versions and their jobs."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, and_, func, select, text

from dawnline.store.queries.reads import AnyRow, Rows, newest_first
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import to_json
from dawnline.store.schema.stored_messages import decode_message, encode_message

JobState = Literal[
    "waiting", "submitting", "starting", "running", "restarting",
    "stopped", "finished", "failed", "cancelled", "lost", "rejected",
]  # fmt: skip
Stop = Literal["savepoint", "cancel", "give_up", "forget"]

_s, _v, _j = t.stream.c, t.stream_version.c, t.stream_job.c
_ONLINE_VERSION = and_(_v.stream_id == _s.id, _v.number == _s.version)


class StreamRow(NamedTuple):
    id: int
    space: str
    name: str
    path: str
    latest: int
    version: int
    online: bool
    savepoint: str | None = None
    no_state: str | None = None


class StreamJobRow(NamedTuple):
    flink_id: str
    stream_id: int
    number: int
    version: int
    requested_by: str
    created: float
    terms: str
    state: JobState = "waiting"
    target: str | None = None
    restored_from: str | None = None
    sent: float | None = None
    started: float | None = None
    stop: Stop | None = None
    stop_id: str | None = None
    ended: float | None = None
    savepoint: str | None = None
    saved: float | None = None
    restarts: int = 0
    checkpoints: int = 0
    faults: str = "[]"
    message: str = ""
    silent_since: float | None = None
    trouble: str | None = None


def every(connection: Connection, **equal: object) -> list[StreamRow]:
    query = select(t.stream).filter_by(**equal).order_by(_s.space, _s.name)
    return [_stream(row) for row in connection.execute(query)]


def next_id(connection: Connection) -> int:
    return (connection.scalar(select(func.max(_s.id))) or 0) + 1


def add(connection: Connection, stream: StreamRow) -> None:
    connection.execute(t.stream.insert().values(stream._asdict()))


def change(connection: Connection, id_: int, **values: object) -> None:
    connection.execute(t.stream.update().where(_s.id == id_).values(_with_code(values, "no_state")))


def add_version(connection: Connection, id_: int, number: int, digest: str, content: str, by: str, now: float) -> None:
    values = {"digest": digest, "content": content, "published_at": now, "published_by": by}
    connection.execute(t.stream_version.insert().values(stream_id=id_, number=number, **values))


def put_online(connection: Connection, id_: int, number: int, by: str, now: float) -> None:
    change(connection, id_, version=number, online=True)
    version = t.stream_version.update().filter_by(stream_id=id_, number=number)
    connection.execute(version.values(online_at=now, online_by=by))


def version(connection: Connection, id_: int, number: int) -> AnyRow:
    return connection.execute(select(t.stream_version).filter_by(stream_id=id_, number=number)).one()


def online_contents(connection: Connection) -> dict[StreamRow, str]:
    query = select(t.stream, _v.content).join(t.stream_version, _ONLINE_VERSION).where(_s.online)
    return {_stream(row): row.content for row in connection.execute(query)}


def add_job(connection: Connection, job: StreamJobRow) -> None:
    connection.execute(t.stream_job.insert().values(job._asdict()))


def change_job(connection: Connection, flink_id: str, /, **values: object) -> None:
    connection.execute(t.stream_job.update().where(_j.flink_id == flink_id).values(_with_code(values, "message")))


def unended(connection: Connection, **equal: object) -> list[StreamJobRow]:
    """A stream has at most two unended jobs: one that Flink may have, and a later one that waits."""
    query = select(t.stream_job).filter_by(**equal).where(_j.ended.is_(None)).order_by(_j.stream_id, _j.number)
    return [_job(row) for row in connection.execute(query)]


def jobs(connection: Connection, id_: int, before: int | None, limit: int) -> list[StreamJobRow]:
    rows = newest_first(connection, select(t.stream_job).filter_by(stream_id=id_), _j.number, before, limit)
    return [_job(row) for row in rows]


def remove_jobs(connection: Connection, id_: int) -> None:
    connection.execute(t.stream_job.delete().filter_by(stream_id=id_))


def subject(stream: StreamRow) -> dict[str, object]:
    """Returns the first fields of the detail of each of a stream's events."""
    return {"stream_id": stream.id, "space": stream.space, "stream": stream.name}


def events(connection: Connection, id_: int, before: int | None, limit: int) -> Rows:
    c, start = t.event.c, to_json({"stream_id": id_})[:-1] + ","
    query = select(t.event).where(text(t.OF_STREAMS), c.detail.startswith(start, autoescape=True))
    return newest_first(connection, query, c.sequence, before, limit)


def _stream(row: AnyRow) -> StreamRow:
    stream = StreamRow(*row[: len(StreamRow._fields)])
    return stream._replace(no_state=row.no_state and decode_message(row.no_state, row.no_state_code))


def _job(row: AnyRow) -> StreamJobRow:
    return StreamJobRow(*row[:-1])._replace(message=decode_message(row.message, row.message_code))


def _with_code(values: dict[str, Any], column: str) -> dict[str, Any]:
    return values | {f"{column}_code": encode_message(values[column])} if column in values else values
