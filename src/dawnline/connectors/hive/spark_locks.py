"""Turns at a table of Spark's.

Its writers share one `_temporary` folder, even for different partitions, and the first to finish removes it. The others
then fail, or commit without their rows. Hive gives each writer a folder of its own.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from dawnline.connectors.base.connection import DbConnection
from dawnline.connectors.base.locks import LockQueue
from dawnline.errors import InputError
from dawnline.model.connections import address_of
from dawnline.sql.tokens.words import WordReader, read_words

_TURNS = LockQueue[frozenset[tuple[str | None, str]]](lambda mine, theirs: not mine.isdisjoint(theirs))


def turn_to_insert(link: DbConnection, sql: str, stop: threading.Event) -> AbstractContextManager[None]:
    """Among the tasks of this machine. A table goes by its last name, as the session may be in any database."""
    if not (tables := sorted(_tables(sql))):
        return nullcontext()
    host = address_of(link.target["url"]).host
    claim = frozenset((host, table) for table in tables)
    return _TURNS.take(claim, stop, link.log, f"Waiting for a turn to write {', '.join(tables)}.")


def _tables(sql: str) -> Iterator[str]:
    try:
        statement = WordReader(sql, read_words(sql, "spark"))
        while not statement.done:
            if statement.accept("INSERT OVERWRITE", "INSERT INTO"):
                statement.accept("TABLE")
                yield statement.name()[-1].lower()
            else:
                statement.take()
    except InputError:  # The server will say what is wrong with it.
        return
