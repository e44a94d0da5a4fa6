"""The secrets of each space. They are encrypted with a key that the database never sees."""

import base64
import hashlib
import os
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, select

from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert

KEY_VARIABLE = "DAWNLINE_SECRET_KEY"

_SHORTEST_KEY = 32


class EncryptedSecret(NamedTuple):
    space: str
    name: str
    sealed: str
    updated: float


def read_key(home: Home) -> str | None:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and home.secret_key.exists():
        key = home.secret_key.read_text(errors="replace").strip()
    if key and len(key) < _SHORTEST_KEY:
        raise InputError(Message("store.key_too_short", shortest=_SHORTEST_KEY, variable=KEY_VARIABLE))
    return key or None


def make_key(home: Home) -> str:
    """Creates a key, and flushes it to disk before anything is encrypted with it."""
    key, draft = secrets.token_urlsafe(32), home.secret_key.with_suffix(".draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f"{key}\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(home.secret_key)
    folder = os.open(home.root, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
    return key


def save(connection: Connection, key: str, space: str, name: str, value: str, now: float) -> EncryptedSecret:
    from cryptography.fernet import Fernet

    secret = EncryptedSecret(space, name, Fernet(_derive(key, space, name)).encrypt(value.encode()).decode(), now)
    Upsert(t.secret).run(connection, [secret._asdict()])
    return secret


def decrypt(secret: EncryptedSecret, key: str | None) -> str | None:
    """Returns None if the secret was encrypted with another key."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(_derive(key, secret.space, secret.name)).decrypt(secret.sealed).decode() if key else None
    except InvalidToken:
        return None


def find(connection: Connection, space: str, name: str) -> EncryptedSecret | None:
    row = connection.execute(select(t.secret).where(t.secret.c.space == space, t.secret.c.name == name)).first()
    return EncryptedSecret(*row) if row else None


def every(connection: Connection) -> list[EncryptedSecret]:
    rows = connection.execute(select(t.secret).order_by(t.secret.c.space, t.secret.c.name))
    return [EncryptedSecret(*row) for row in rows]


def remove(connection: Connection, space: str, name: str) -> None:
    connection.execute(t.secret.delete().where(t.secret.c.space == space, t.secret.c.name == name))


def _derive(key: str, space: str, name: str) -> bytes:
    """Each secret has its own key, so a value that is copied to another row cannot be decrypted."""
    return base64.urlsafe_b64encode(hashlib.sha256(f"{key}\0{space}\0{name}".encode(errors="replace")).digest())
