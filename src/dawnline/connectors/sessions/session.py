"""One script's session on PostgreSQL, MySQL, HiveServer2 or a SQLite file."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

from sqlglot.tokenizer_core import TokenType

from dawnline.connectors.base.commits import CommitLog, PendingCommit
from dawnline.connectors.base.connection import DbConnection
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.results import PREVIEW_ROWS, StatementResult
from dawnline.connectors.base.steps import FunctionStep, SqlStep
from dawnline.connectors.hive.spark_locks import turn_to_insert
from dawnline.connectors.sessions.script_parser import ScriptStatement
from dawnline.errors import InputError
from dawnline.sql.tokens.side_effects import SideEffect
from dawnline.sql.tokens.words import read_words

_ALL_ROWS = 1_000_000
_WRITES_ROWS = re.compile(r"\b(INSERT|UPDATE|DELETE|MERGE|REPLACE|LOAD|SELECT)\b", re.IGNORECASE)
_IF_NOT_EXISTS = re.compile(r"\bCREATE\s+(\w+\s+){1,2}IF\s+NOT\s+EXISTS\b", re.IGNORECASE)
_MADE_MEANWHILE = ("23505", "42P06", "42P07", "42710")
"""What PostgreSQL answers when another transaction has made the same thing since IF NOT EXISTS looked."""
_NOT_ONLY_READING = frozenset({"INTO", "INSERT", "UPDATE", "DELETE", "MERGE", ";"})
_ALLOWS_READ_COMMITTED = "SELECT NOT (@@log_bin AND @@binlog_format = 'STATEMENT')"
_VALUES = (TokenType.STRING, TokenType.NUMBER)
_MYSQL_NOT_UNDONE = 1196
_SQLITE_BUSY = 5
_BUSY_MILLISECONDS = 100


class ServerSession:
    """Its errors are `InputError`, and `StoppedError`."""

    def __init__(
        self, link: DbConnection, stop: threading.Event, mask: Callable[[str], str], commits: CommitLog, *, writes: bool
    ) -> None:
        self.commits = commits
        self.kind = link.target["kind"]
        self.log = link.log
        self._link = link
        self._stop = stop
        self._mask = mask
        self._writes = writes
        self._in_transaction = False
        self._effects: set[SideEffect] = set()
        """Those of the statements in the open transaction."""
        self._names: set[str] = set()
        """On MySQL, the names in those that change data."""
        self._is_undone = True
        """Whether the last failure is known to have changed nothing."""
        if self.kind == "sqlite":  # Its own wait for a lock cannot be stopped.
            self.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        elif self.kind == "mysql" and writes and self.rows(_ALLOWS_READ_COMMITTED)[0][0]:
            # At MySQL's default a DELETE locks the gaps too, and two dates that then INSERT are a deadlock.
            self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    @property
    def is_usable(self) -> bool:
        return not self._link.is_broken

    def execute(self, sql: str) -> int | None:
        """The number of rows that it wrote, if it writes rows."""
        outcome = self._run(sql, PREVIEW_ROWS, to_the_end=True)
        return None if outcome.table else outcome.count

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        table = self._run(sql, _ALL_ROWS, to_the_end=False).table
        return table.rows if table else []

    def preview(self, sql: str) -> StatementResult:
        return self._run(sql, PREVIEW_ROWS, to_the_end=True)

    def fetch(self, sql: str, limit: int) -> StatementResult:
        """A plain query is computed no further than its first rows need."""
        keys = self._keys(sql) if self.kind in ("postgres", "mysql") else []
        if keys[:1] not in (["SELECT"], ["WITH"], ["TABLE"]) or not _NOT_ONLY_READING.isdisjoint(keys):
            return self._run(sql, limit, to_the_end=False)
        if self.kind == "postgres":
            return self._run(f"SELECT * FROM ({sql}\n) AS answer LIMIT {limit + 1}", limit, to_the_end=False)
        self.execute(f"SET sql_select_limit = {limit + 1}")
        try:
            return self._run(sql, limit, to_the_end=False)
        finally:
            self._undo("SET sql_select_limit = DEFAULT")

    def control(self, verb: str) -> None:
        """BEGIN, perhaps with options, COMMIT or ROLLBACK."""
        has_changes = self._has_changes
        may_commit = verb == "COMMIT" and (has_changes or SideEffect.QUERY in self._effects)
        self._in_transaction, self._effects = False, set()
        with (
            self._explaining(),
            self._link.committing(self.commits, has_changes=has_changes) if may_commit else nullcontext(),
        ):
            self.execute("BEGIN IMMEDIATE" if (verb, self.kind, self._writes) == ("BEGIN", "sqlite", True) else verb)
        self._in_transaction = verb not in ("COMMIT", "ROLLBACK")
        if verb == "ROLLBACK":
            self._note_rollback()

    @contextmanager
    def tracking(self, statement: ScriptStatement) -> Iterator[None]:
        effect = statement.effect
        if effect is SideEffect.NONE or not self.commits.tracks_next_commit:
            self._effects |= {effect} if self._in_transaction else set()
            yield
        elif self._in_transaction and (self.kind != "mysql" or effect in (SideEffect.QUERY, SideEffect.ROWS)):
            if self.kind == "mysql" and effect is SideEffect.ROWS:
                self._note_tables(statement)
            self._effects.add(effect)
            yield
        elif self._gets_own_transaction(statement):
            with self.transaction():
                self._effects.add(effect)
                yield
        elif effect.changes_data or self._has_changes:
            with self._committing_by_itself(statement):
                yield
        else:
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, as part of the open transaction if there is one."""
        if self._in_transaction:
            yield
            return
        if self.kind == "mysql":  # A CREATE commits. After a plain BEGIN, every later statement would too.
            self.execute("SET autocommit = 0")
        self.control("BEGIN")
        try:
            yield
            self.control("COMMIT")
        except BaseException:
            self._in_transaction, self._effects = False, set()
            self._undo("ROLLBACK")
            self._note_rollback()
            raise
        finally:
            if self.kind == "mysql":
                self._undo("SET autocommit = 1")

    def interruptible(self) -> nullcontext[None]:
        """Whoever opened the link watches all of it."""
        return nullcontext()

    @property
    def _has_changes(self) -> bool:
        return any(effect.changes_data for effect in self._effects)

    def _gets_own_transaction(self, statement: ScriptStatement) -> bool:
        """It would commit by itself. Inside a transaction it does the same, and that commit can have a mark."""
        if self.kind == "postgres":  # A query may call a function that writes.
            return statement.effect in (SideEffect.ROWS, SideEffect.QUERY) or (
                statement.effect.changes_data and isinstance(statement.step, FunctionStep)
            )
        return self.kind == "sqlite" and statement.effect is SideEffect.ROWS and not self._link.driver.in_transaction

    @contextmanager
    def _committing_by_itself(self, statement: ScriptStatement) -> Iterator[None]:
        """For a statement outside a transaction, or one before which MySQL commits the open transaction."""
        is_alone, self._is_undone = not self._has_changes and statement.effect is not SideEffect.UNKNOWN, True
        with self.commits.committing(PendingCommit(self.kind, self._link.target["url"])):
            try:
                yield
            except (InputError, StoppedError):
                if is_alone and self._is_undone:
                    self.commits.settle(committed=False)
                    if self.kind == "mysql" and statement.effect is SideEffect.ROWS:
                        self._note_tables(statement)
                raise

    def _note_tables(self, statement: ScriptStatement) -> None:
        """A MySQL table without transactions keeps whatever was written. `is_committed` looks for one of these."""
        if isinstance(statement.step, SqlStep):  # The Hive dialect writes only InnoDB tables.
            self._names |= {word.text.lower() for word in statement.step.words if word.kind not in _VALUES}
        self.commits.expect(
            PendingCommit("mysql", self._link.target["url"], json.dumps([*self._names])), is_whole=False
        )

    def _note_rollback(self) -> None:
        pending = self.commits.state.pending
        if self.kind == "mysql" and pending and pending.mark and self.is_usable:
            with suppress(*self._link.errors):
                codes = [code for _, code, _ in self._link.driver.show_warnings()]
                self.commits.settle(committed=_MYSQL_NOT_UNDONE in codes)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except self._link.errors as error:
            # Stopping a Hive statement closes its session, and nothing tells how far it had got.
            self._is_undone = self._link.is_undone(error) and not (self.kind == "hive" and self._stop.is_set())
            if self._stop.is_set():
                raise StoppedError from None
            raise InputError(self._mask(self._link.explain(error))) from None

    def _run(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        with self._explaining():
            if self.kind == "postgres" and _IF_NOT_EXISTS.search(sql) and self._is_one_create(sql):
                return self._create(sql)
            outcome = self._patiently(sql, keep, to_the_end=to_the_end)
        if outcome.table and self._stop.is_set():  # MySQL's SLEEP answers as usual when it is cancelled.
            self._is_undone = False
            raise StoppedError
        return outcome if outcome.count or outcome.table or _WRITES_ROWS.search(sql) else replace(outcome, count=None)

    def _patiently(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        with ExitStack() as wait:
            has_waited = False
            while not self._stop.is_set():
                try:
                    with turn_to_insert(self._link, sql, self._stop) if self._link.is_spark else nullcontext():
                        return self._link.run(sql, keep, to_the_end=to_the_end)
                except self._link.errors as error:
                    if getattr(error, "sqlite_errorcode", None) != _SQLITE_BUSY:
                        raise
                message = f"Waiting: another program has locked {self._link.target['url']}."
                if not has_waited and sql.startswith(("BEGIN", "COMMIT")):
                    wait.enter_context(waiting(self.log, message))
                elif not has_waited:  # The try that succeeds runs the whole statement, and that time must count.
                    self.log(message)
                has_waited = True
                self._stop.wait(_BUSY_MILLISECONDS / 1000)
            raise StoppedError

    def _create(self, sql: str) -> StatementResult:
        """Several dates of one workflow may come to the same CREATE ... IF NOT EXISTS at once."""
        if self._in_transaction:
            self._patiently("SAVEPOINT dawnline", 0, to_the_end=True)
        try:
            outcome = self._patiently(sql, 0, to_the_end=True)
        except self._link.errors as error:
            if getattr(error, "sqlstate", None) not in _MADE_MEANWHILE:
                raise
            if self._in_transaction:
                self._patiently("ROLLBACK TO dawnline", 0, to_the_end=True)
            outcome = self._patiently(sql, 0, to_the_end=True)
        if self._in_transaction:
            self._patiently("RELEASE dawnline", 0, to_the_end=True)
        return outcome

    def _is_one_create(self, sql: str) -> bool:
        keys = self._keys(sql)
        return keys[:1] == ["CREATE"] and ";" not in keys

    def _keys(self, sql: str) -> list[str]:
        try:
            return [word.key for word in read_words(sql, self.kind)]
        except InputError:  # A script that is not split.
            return []

    def _undo(self, sql: str) -> None:
        """Also after a stop. If it fails, so has the session, whose end undoes the same."""
        with suppress(*self._link.errors):
            if self.is_usable:
                self._link.run(sql, 0, to_the_end=True)
