"""Runs a script on MySQL, where DDL commits implicitly and some tables cannot roll back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlglot.tokenizer_core import TokenType

from dawnline.connectors.base.commits import PendingCommit
from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.base.steps import SqlStep
from dawnline.connectors.sessions.script_parser import ScriptStatement
from dawnline.connectors.sessions.session import ServerSession
from dawnline.sql.tokens.side_effects import SideEffect

_ALLOWS_READ_COMMITTED = "SELECT NOT (@@log_bin AND @@binlog_format = 'STATEMENT')"
_VALUES = (TokenType.STRING, TokenType.NUMBER)
_INCOMPLETE_ROLLBACK = 1196


class MysqlSession(ServerSession):
    def _configure(self) -> None:
        self._names: set[str] = set()
        """The names in the statements that changed rows."""
        if self._writes and self.rows(_ALLOWS_READ_COMMITTED)[0][0]:
            # At the default level a DELETE also locks gaps, so two instances that then INSERT would deadlock.
            self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def fetch(self, sql: str, limit: int) -> StatementResult:
        """Limits a plain query, so that the server computes only the first rows."""
        if not self._is_plain_query(sql):
            return super().fetch(sql, limit)
        self.execute(f"SET sql_select_limit = {limit + 1}")
        try:
            return super().fetch(sql, limit)
        finally:
            self._undo("SET sql_select_limit = DEFAULT")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        self.execute("SET autocommit = 0")  # A CREATE commits. After a plain BEGIN, every later statement would too.
        try:
            with super().transaction():
                yield
        finally:
            self._undo("SET autocommit = 1")

    def _commits_implicitly(self, effect: SideEffect) -> bool:
        return effect not in (SideEffect.QUERY, SideEffect.ROWS)

    def _note_write(self, statement: ScriptStatement) -> None:
        """A table without transactions keeps every write. `is_committed` looks for such a table among the names."""
        if statement.effect is not SideEffect.ROWS:
            return
        if isinstance(statement.step, SqlStep):  # The Hive dialect writes only InnoDB tables.
            self._names |= {word.text.lower() for word in statement.step.words if word.kind not in _VALUES}
        target = self._connection.target
        self.commits.expect(PendingCommit(target["kind"], target["url"], json.dumps([*self._names])), is_whole=False)

    def _note_rollback(self) -> None:
        pending = self.commits.state.pending
        if pending and pending.mark and self.is_usable:
            with suppress(*self._connection.errors):
                codes = [code for _, code, _ in self._connection.driver.show_warnings()]
                self.commits.settle(committed=_INCOMPLETE_ROLLBACK in codes)
