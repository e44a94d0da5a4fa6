"""Stores sessions, one-time links, known browsers, and counts of failed sign-ins. Secrets are stored as hashes."""

import secrets
from collections.abc import Collection
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from dawnline.store.accounts.tokens import hashed
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert

Kind = Literal["session", "link", "browser"]


def issue(connection: Connection, kind: Kind, account: str, now: float, seconds: float) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute(t.session.delete().where(t.session.c.expires <= now))
    row = {"hash": hashed(secret), "kind": kind, "account": account, "expires": now + seconds}
    connection.execute(t.session.insert().values(row))
    return secret


def holder(connection: Connection, kind: Kind, secret: str, now: float) -> str | None:
    name: str | None = connection.scalar(select(t.session.c.account).where(_is_live(kind, secret, now)))
    return name


def take(connection: Connection, kind: Kind, secret: str, now: float) -> str | None:
    """Deletes the secret and returns its account. Of several callers, only one gets the account."""
    # Not DELETE … RETURNING, which SQLite has only since 3.35. The write comes first, so that it takes the lock.
    if not connection.execute(t.session.update().where(_is_live(kind, secret, now)).values(expires=now)).rowcount:
        return None
    is_taken = t.session.c.hash == hashed(secret)
    name: str | None = connection.scalar(select(t.session.c.account).where(is_taken))
    connection.execute(t.session.delete().where(is_taken))
    return name


def _is_live(kind: Kind, secret: str, now: float) -> ColumnElement[bool]:
    c = t.session.c
    return (c.hash == hashed(secret)) & (c.kind == kind) & (c.expires > now)


def end_all(connection: Connection, account: str) -> None:
    connection.execute(t.session.delete().where(t.session.c.account == account))


def failures(connection: Connection, keys: Collection[str], now: float) -> dict[str, tuple[int, float]]:
    """Returns the count of each key, and when the count expires."""
    rows = connection.execute(select(t.throttle).where(t.throttle.c.key.in_(keys), t.throttle.c.expires > now))
    return {row.key: (row.failures, row.expires) for row in rows}


def count_failure(connection: Connection, keys: Collection[str], now: float, seconds: float) -> None:
    c = t.throttle.c
    lapsed = select(c.key).where(c.expires <= now).with_for_update(skip_locked=True)
    connection.execute(t.throttle.delete().where(c.key.in_(lapsed)))
    for key in sorted(keys):  # In one order, so that two servers cannot wait for each other.
        Upsert(t.throttle, ()).run(connection, [{"key": key, "failures": 0, "expires": now + seconds}])
        connection.execute(t.throttle.update().where(c.key == key).values(failures=c.failures + 1))


def uncount_failure(connection: Connection, keys: Collection[str]) -> None:
    c = t.throttle.c
    for key in sorted(keys):
        connection.execute(t.throttle.update().where(c.key == key, c.failures > 0).values(failures=c.failures - 1))
