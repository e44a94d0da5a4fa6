"""Parses a script for a database that has a `DbConnection`, and runs it in a session."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.connection import DbConnection
from dawnline.connectors.base.results import as_rows
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.steps import FunctionStep, SqlStep, Step
from dawnline.connectors.hiveql.script import HiveScript
from dawnline.connectors.sessions.script_parser import (
    ScriptStatement,
    check_script,
    has_transactions,
    merge_transactions,
    read_statements,
    read_unsplit,
    translated,
)
from dawnline.connectors.sessions.script_runner import ScriptRunner, source_of_outputs, source_of_rows
from dawnline.connectors.sessions.session import ServerSession
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SqlJob
from dawnline.sql.tokens.quoting import TEMPORARY
from dawnline.sql.tokens.tokenizer import is_hive

if TYPE_CHECKING:
    from dawnline.connectors.connector import Connector

Mask = Callable[[str], str]


@dataclass(frozen=True)
class ServerScript:
    statements: list[ScriptStatement]
    is_atomic: bool
    stop_on_error: bool = True

    @property
    def writes(self) -> bool:
        """Whether the script may write. True if that is not known."""
        steps = (statement.step for statement in self.statements)
        return not all(isinstance(step, SqlStep) and step.is_query and not _has(step, "RETURNING") for step in steps)

    def outputs(
        self,
        connection: DbConnection,
        stop: threading.Event,
        mask: Mask,
        mask_output: Mask,
        commits: CommitLog,
        names: list[str],
    ) -> dict[str, str]:
        answer = source_of_outputs(self.statements, names)
        with self._session(connection, stop, mask, commits) as session:
            return ScriptRunner(session, connection.log).run_task(
                self.statements, answer, names, mask_output, stop_on_error=self.stop_on_error, is_atomic=self.is_atomic
            )

    def rows(self, connection: DbConnection, stop: threading.Event, mask: Mask, limit: int) -> Rows:
        answer = source_of_rows(self.statements)
        with self._session(connection, stop, mask, CommitLog()) as session:
            return as_rows(
                ScriptRunner(session, lambda _: None).run(self.statements, answer, limit, stop_on_error=True)
            )

    @contextmanager
    def _session(
        self, connection: DbConnection, stop: threading.Event, mask: Mask, commits: CommitLog
    ) -> Iterator[ServerSession]:
        session = connection.connector.session_class()(connection, stop, mask, commits, writes=self.writes)
        steps = (statement.step for statement in self.statements)
        written = {table for step in steps if isinstance(step, FunctionStep) for table in step.writes}
        shared = {table for table in written if table.catalog != TEMPORARY}
        if shared and (target := connection.connector.hive_target()):
            target.lock_tables(session, shared, connection.log)
        with session.transaction() if self.is_atomic else nullcontext():
            yield session


def for_task(job: SqlJob, connector: "Connector") -> ServerScript:
    # An error ends a transaction, so a script that goes on cannot be one.
    atomic = job["transaction"] and job["stop_on_error"] and connector.has_transactions
    dialect = job["dialect"] or connector.dialect
    if not job["split"] and _is_own(dialect, connector) and connector.takes_whole_scripts:
        return ServerScript(read_unsplit(job["text"], dialect, in_transaction=atomic), atomic, job["stop_on_error"])
    statements = _read(job["text"], dialect, connector)
    check_script(statements, stop_on_error=job["stop_on_error"])
    return ServerScript(merge_transactions(statements) if atomic else statements, atomic, job["stop_on_error"])


def for_query(text: str, connector: "Connector") -> ServerScript:
    """The script is one transaction, unless it has its own or is a single statement, which may not allow one."""
    statements = _read(text, connector.dialect, connector)
    check_script(statements, stop_on_error=True)
    return ServerScript(
        statements, connector.has_transactions and len(statements) > 1 and not has_transactions(statements)
    )


def _read(text: str, dialect: str, connector: "Connector") -> list[ScriptStatement]:
    if _is_own(dialect, connector):
        return read_statements(text, dialect, partial(_as_written, dialect), is_native=True)
    if is_hive(dialect) and (target := connector.hive_target()):
        return read_statements(text, dialect, HiveScript(dialect, target).step)
    return read_statements(text, dialect, partial(translated, dialect=dialect, own=connector.dialect))


def _is_own(dialect: str, connector: "Connector") -> bool:
    return dialect == connector.dialect or (is_hive(connector.dialect) and is_hive(dialect))


def _as_written(dialect: str, text: str) -> Step:
    step = SqlStep(text, dialect)
    if not is_hive(dialect) and ("INSERT", "OVERWRITE") in pairwise(word.key for word in step.words[:2]):
        raise InputError(Message("connectors.no_insert_overwrite"))
    return step


def _has(step: SqlStep, key: str) -> bool:
    return any(word.key == key for word in step.words)
