"""Runs a script on PostgreSQL."""

import re
from functools import partial

import psycopg

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.base.steps import FunctionStep
from dawnline.connectors.sessions.script_parser import ScriptStatement
from dawnline.connectors.sessions.session import ServerSession
from dawnline.sql.tokens.side_effects import SideEffect

_IF_NOT_EXISTS = re.compile(r"\bCREATE\s+(\w+\s+){1,2}IF\s+NOT\s+EXISTS\b", re.IGNORECASE)
_CREATED_CONCURRENTLY = ("23505", "42P06", "42P07", "42710")
"""The error codes when another transaction created the same object after IF NOT EXISTS looked for it."""


class PostgresSession(ServerSession):
    def fetch(self, sql: str, limit: int) -> StatementResult:
        """Adds a LIMIT to a plain query, so that the server computes only the first rows."""
        if self._is_plain_query(sql):
            sql = f"SELECT * FROM ({sql}\n) AS answer LIMIT {limit + 1}"
        return super().fetch(sql, limit)

    def _gets_own_transaction(self, statement: ScriptStatement) -> bool:
        if statement.effect in (SideEffect.ROWS, SideEffect.QUERY):  # A query may call a function that writes.
            return True
        return statement.effect.changes_data and isinstance(statement.step, FunctionStep)

    def _send(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        """Retries CREATE ... IF NOT EXISTS once, because several instances of a workflow may run it at once."""
        keys = self._keys(sql) if _IF_NOT_EXISTS.search(sql) else []
        if keys[:1] != ["CREATE"] or ";" in keys:
            return super()._send(sql, keep, to_the_end=to_the_end)
        send = partial(super()._send, keep=0, to_the_end=True)
        if self._in_transaction:
            send("SAVEPOINT dawnline")
        try:
            result = send(sql)
        except psycopg.Error as error:
            if error.sqlstate not in _CREATED_CONCURRENTLY:
                raise
            if self._in_transaction:
                send("ROLLBACK TO dawnline")
            result = send(sql)
        if self._in_transaction:
            send("RELEASE dawnline")
        return result
