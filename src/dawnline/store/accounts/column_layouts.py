"""The columns that each user has chosen for the console's lists."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Upsert, from_json, to_json


def columns(connection: Connection, account: str, listing: str) -> list[str] | None:
    stored = connection.scalar(select(t.layout.c.chosen).filter_by(account=account, listing=listing))
    return None if stored is None else list(from_json(stored))


def save(connection: Connection, account: str, listing: str, chosen: Sequence[str] | None) -> None:
    if chosen is None:
        connection.execute(t.layout.delete().filter_by(account=account, listing=listing))
    else:
        Upsert(t.layout).run(connection, [{"account": account, "listing": listing, "chosen": to_json(chosen)}])
