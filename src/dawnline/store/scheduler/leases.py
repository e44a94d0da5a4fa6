"""The servers that share a PostgreSQL database, and the lease that lets one of them write. Times are the database's.

Each of the engine's transactions begins by locking the lease's key, its generation. A renewal leaves the key alone, so
it passes that lock; a take-over changes the key, so it cannot commit while any transaction of the old leader is open.
"""

from typing import NamedTuple

from sqlalchemy import Connection, Double, cast, extract, func, select, text

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Cursor, Statement, matching

LEASE_SECONDS = 8

_NOW = cast(extract("epoch", func.clock_timestamp()), Double)
_FENCE = Statement(
    select(t.lease.c.generation).where(matching(t.lease, "generation")).with_for_update(read=True, key_share=True)
)
_END_WRITERS = text("""
    SELECT pg_terminate_backend(pid, 2000) FROM pg_locks
    WHERE relation = 'lease'::regclass AND mode = 'RowShareLock' AND pid <> pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


class Server(NamedTuple):
    id: str
    url: str
    silent_for: float
    leads: bool

    @property
    def is_up(self) -> bool:
        return self.silent_for < LEASE_SECONDS


def servers(connection: Connection) -> list[Server]:
    leads = select(t.lease).where(t.lease.c.holder == t.server.c.id, t.lease.c.expires > _NOW).exists()
    query = select(*t.server.c["id", "url"], _NOW - t.server.c.seen, leads).order_by(t.server.c.id)
    return list(map(Server._make, connection.execute(query)))


def check_in(connection: Connection, server: str, url: str) -> None:
    if not connection.execute(t.server.update().where(t.server.c.id == server).values(url=url, seen=_NOW)).rowcount:
        connection.execute(t.server.insert().values(id=server, url=url, seen=_NOW))


def check_out(connection: Connection, server: str) -> None:
    connection.execute(t.server.update().where(t.server.c.id == server).values(seen=_NOW - LEASE_SECONDS))


def forget(connection: Connection, server: str) -> None:
    connection.execute(t.server.delete().where(t.server.c.id == server))


def start_over(connection: Connection) -> None:
    """Removes all servers. A server that was only paused finds that its lease is gone."""
    connection.execute(t.server.delete())
    connection.execute(t.lease.update().values(generation=t.lease.c.generation + 1, holder="", expires=0))


def renew(connection: Connection, generation: int) -> bool:
    """An expired lease can be renewed if no other server has taken it."""
    mine = t.lease.update().where(t.lease.c.generation == generation)
    return bool(connection.execute(mine.values(expires=_NOW + LEASE_SECONDS)).rowcount)


def release(connection: Connection, generation: int) -> None:
    connection.execute(t.lease.update().where(t.lease.c.generation == generation).values(expires=0))


def take(connection: Connection, server: str, *, even_own: bool) -> int | None:
    """Takes the lease if it is free, and returns the new generation."""
    is_free = t.lease.c.expires <= _NOW
    if even_own:
        is_free |= t.lease.c.holder == server
    if connection.scalar(select(t.lease.c.generation).where(is_free)) is None:
        return None
    end_other_writers(connection)
    # The old leader may have begun another transaction since. Rather than wait for it, the next round ends that too.
    unlocked = select(t.lease.c.generation).where(is_free).with_for_update(skip_locked=True)
    values = {"generation": t.lease.c.generation + 1, "holder": server, "expires": _NOW + LEASE_SECONDS}
    taking = t.lease.update().where(t.lease.c.generation.in_(unlocked)).values(values)
    generation: int | None = connection.scalar(taking.returning(t.lease.c.generation))
    return generation


def end_other_writers(connection: Connection) -> None:
    """Ends the old leader's transactions. A paused or disconnected leader would keep its locks."""
    connection.execute(_END_WRITERS)


def fence(cursor: Cursor, generation: int) -> bool:
    """Whether the lease is still of that generation. If so, it stays so until the transaction ends."""
    return bool(cursor.rows(_FENCE, generation))
