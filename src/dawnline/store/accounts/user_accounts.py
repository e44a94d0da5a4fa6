"""Users, their roles in spaces, their grants, and the columns that they have chosen for the console's lists."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, func, or_, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, from_json, to_json

GrantKind = Literal["folder", "workflow", "dataset", "transform", "stream"]
Level = Literal["viewer", "user", "owner"]


class Account(NamedTuple):
    name: str
    password: str
    """Its Argon2 hash."""
    is_admin: bool
    disabled: bool
    created: float


class UserGrant(NamedTuple):
    account: str
    space: str
    kind: GrantKind
    subject: str
    """A folder's path, a workflow's id, or the name of anything else."""
    level: Level


def find(connection: Connection, name: str, *, lock: bool = False) -> Account | None:
    query = select(t.account).where(t.account.c.name == name)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return Account(*row) if row else None


def every(connection: Connection) -> list[Account]:
    return [Account(*row) for row in connection.execute(select(t.account).order_by(t.account.c.name))]


def save(connection: Connection, account: Account) -> None:
    Upsert(t.account).run(connection, [account._asdict()])


def remove(connection: Connection, name: str) -> None:
    """Also removes the user's roles, grants, tokens and column layouts."""
    connection.execute(t.layout.delete().where(t.layout.c.account == name))
    connection.execute(t.account.delete().where(t.account.c.name == name))


def members(connection: Connection, **equal: str) -> Sequence[Any]:
    """Rows of account, space and role."""
    return connection.execute(select(t.member).filter_by(**equal).order_by(*t.member.primary_key)).all()


def set_role(connection: Connection, account: str, space: str, role: str | None) -> None:
    if role is None:
        connection.execute(t.member.delete().filter_by(account=account, space=space))
    else:
        Upsert(t.member).run(connection, [{"account": account, "space": space, "role": role}])


def grants(connection: Connection, **equal: str) -> list[UserGrant]:
    rows = connection.execute(select(t.permit).filter_by(**equal).order_by(*t.permit.primary_key))
    return [UserGrant(*row) for row in rows]


def save_grant(connection: Connection, grant: UserGrant) -> None:
    Upsert(t.permit).run(connection, [grant._asdict()])


def remove_grant(connection: Connection, grant: UserGrant) -> None:
    connection.execute(t.permit.delete().filter_by(**grant._asdict()))


def workflow_paths(
    connection: Connection, space: str, ids: Collection[int], folders: Collection[str]
) -> dict[int, str]:
    """The file of each workflow that has one of the ids, or lies under one of the folders, which end in a slash."""
    c = t.definition.c
    under = (func.substr(c.path, 1, len(folder)) == folder for folder in folders)
    query = select(c.id, c.path).where(c.space == space, or_(c.id.in_(ids), *under))
    return {row.id: row.path for row in connection.execute(query)}


def column_layout(connection: Connection, account: str, listing: str) -> list[str] | None:
    stored = connection.scalar(select(t.layout.c.chosen).filter_by(account=account, listing=listing))
    return None if stored is None else list(from_json(stored))


def save_column_layout(connection: Connection, account: str, listing: str, chosen: Sequence[str] | None) -> None:
    if chosen is None:
        connection.execute(t.layout.delete().filter_by(account=account, listing=listing))
    else:
        Upsert(t.layout).run(connection, [{"account": account, "listing": listing, "chosen": to_json(chosen)}])
