"""Runs a script on a SQLite file, which another program may have locked."""

import sqlite3
from contextlib import ExitStack

from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.sessions.script_parser import ScriptStatement
from dawnline.connectors.sessions.session import ServerSession
from dawnline.sql.tokens.side_effects import SideEffect

_BUSY_MILLISECONDS = 100


class SqliteSession(ServerSession):
    def _configure(self) -> None:
        self.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")  # SQLite's own wait cannot be cancelled.

    def control(self, verb: str) -> None:
        super().control("BEGIN IMMEDIATE" if verb == "BEGIN" and self._writes else verb)

    def _gets_own_transaction(self, statement: ScriptStatement) -> bool:
        return statement.effect is SideEffect.ROWS and not self._connection.driver.in_transaction

    def _send(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        with ExitStack() as wait:
            has_waited = False
            while True:
                try:
                    return super()._send(sql, keep, to_the_end=to_the_end)
                except sqlite3.Error as error:
                    if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                        raise
                message = f"Waiting: another program has locked {self._connection.target['url']}."
                if not has_waited and sql.startswith(("BEGIN", "COMMIT")):
                    wait.enter_context(waiting(self.log, message))
                elif not has_waited:  # The try that succeeds runs the whole statement, and that time must count.
                    self.log(message)
                has_waited = True
                self._stop.wait(_BUSY_MILLISECONDS / 1000)
