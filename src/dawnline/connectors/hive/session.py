"""Runs a script on HiveServer2, and serializes the INSERTs of this machine into one Spark table.

Spark's writers share one `_temporary` folder, even for different partitions, and the first to finish removes it. The
others then fail, or commit without their rows. Hive gives each writer its own folder.
"""

from collections.abc import Iterator
from contextlib import nullcontext

from dawnline.connectors.base.locks import LockQueue
from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.hive.connection import HiveConnection
from dawnline.connectors.sessions.session import ServerSession
from dawnline.errors import InputError
from dawnline.model.connections import address_of
from dawnline.sql.tokens.words import WordReader, read_words

_TABLE_LOCKS = LockQueue[frozenset[tuple[str | None, str]]](lambda mine, theirs: not mine.isdisjoint(theirs))


class HiveSession(ServerSession):
    _connection: HiveConnection

    def _changed_nothing(self, error: Exception) -> bool:
        """A cancel closes the session, and the server does not tell how far the statement got."""
        return super()._changed_nothing(error) and not self._stop.is_set()

    def _send(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        # A lock ignores the table's database, because the session may have changed its default database.
        tables = sorted(_tables(sql)) if self._connection.is_spark else []
        claim = frozenset((address_of(self._connection.target["url"]).host, table) for table in tables)
        message = f"Waiting for the write lock on {', '.join(tables)}."
        with _TABLE_LOCKS.take(claim, self._stop, self.log, message) if tables else nullcontext():
            return super()._send(sql, keep, to_the_end=to_the_end)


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
