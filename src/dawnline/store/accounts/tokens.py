"""The tokens that any server accepts. Only their hashes are stored."""

import hashlib
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, from_json, to_json

Role = Literal["admin", "user", "worker", "trigger", "metrics"]


class TokenGrant(NamedTuple):
    """What a token allows."""

    name: str
    role: Role
    queues: tuple[str, ...] = ()
    """The queues that a worker may serve."""
    workflow: int | None = None
    """The workflow that a trigger may start."""
    account: str | None = None
    """The user whose rights it has."""


class Token(NamedTuple):
    grant: TokenGrant
    created: float
    expires: float | None = None
    used: float | None = None
    created_by: str | None = None


def home_grant(home_id: str) -> TokenGrant:
    return TokenGrant(f"home-{home_id}", "admin")


def save(
    connection: Connection,
    grant: TokenGrant,
    token: str,
    now: float,
    expires: float | None = None,
    created_by: str | None = None,
) -> None:
    row = {**grant._asdict(), "queues": to_json(grant.queues), "hash": hashed(token), "used": None}
    Upsert(t.token).run(connection, [row | {"created": now, "expires": expires, "created_by": created_by}])


def find(connection: Connection, token: str) -> Token | None:
    row = connection.execute(select(t.token).where(t.token.c.hash == hashed(token))).first()
    return _token(row) if row else None


def every(connection: Connection) -> dict[str, Token]:
    return {row.name: _token(row) for row in connection.execute(select(t.token).order_by(t.token.c.name))}


def record_use(connection: Connection, name: str, now: float) -> None:
    connection.execute(t.token.update().where(t.token.c.name == name).values(used=now))


def revoke(connection: Connection, name: str) -> None:
    connection.execute(t.token.delete().where(t.token.c.name == name))


def hashed(secret: str) -> str:
    """SHA-256 is enough for a long random secret. A password needs Argon2."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _token(row: Any) -> Token:
    grant = TokenGrant(row.name, row.role, tuple(from_json(row.queues)), row.workflow, row.account)
    return Token(grant, row.created, row.expires, row.used, row.created_by)
