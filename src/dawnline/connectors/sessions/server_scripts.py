"""A script for PostgreSQL, MySQL, HiveServer2 or a SQLite file: reading it, and running it in a session."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.connection import DbConnection
from dawnline.connectors.base.results import as_rows
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.steps import FunctionStep, SqlStep, Step
from dawnline.connectors.hiveql.portable.script import PortableScript
from dawnline.connectors.hiveql.portable.tables import take_turns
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
from dawnline.model.jobs import DatabaseKind, SqlJob
from dawnline.sql.tokens.tokenizer import is_hive

Mask = Callable[[str], str]


@dataclass(frozen=True)
class ServerScript:
    statements: list[ScriptStatement]
    is_atomic: bool
    stop_on_error: bool = True

    @property
    def writes(self) -> bool:
        """In doubt, it does."""
        steps = (statement.step for statement in self.statements)
        return not all(isinstance(step, SqlStep) and step.is_query and not _has(step, "RETURNING") for step in steps)

    def outputs(
        self,
        link: DbConnection,
        stop: threading.Event,
        mask: Mask,
        mask_output: Mask,
        commits: CommitLog,
        names: list[str],
    ) -> dict[str, str]:
        answer = source_of_outputs(self.statements, names)
        with self._session(link, stop, mask, commits) as session:
            return ScriptRunner(session, link.log).run_task(
                self.statements, answer, names, mask_output, stop_on_error=self.stop_on_error, is_atomic=self.is_atomic
            )

    def rows(self, link: DbConnection, stop: threading.Event, mask: Mask, limit: int) -> Rows:
        answer = source_of_rows(self.statements)
        with self._session(link, stop, mask, CommitLog()) as session:
            return as_rows(
                ScriptRunner(session, lambda _: None).run(self.statements, answer, limit, stop_on_error=True)
            )

    @contextmanager
    def _session(
        self, link: DbConnection, stop: threading.Event, mask: Mask, commits: CommitLog
    ) -> Iterator[ServerSession]:
        session = ServerSession(link, stop, mask, commits, writes=self.writes)
        steps = (statement.step for statement in self.statements)
        take_turns(session, [table for step in steps if isinstance(step, FunctionStep) for table in step.writes])
        with session.transaction() if self.is_atomic else nullcontext():
            yield session


def for_task(job: SqlJob, kind: DatabaseKind) -> ServerScript:
    # An error ends a transaction, so a script that goes on cannot be one. Hive has none.
    atomic = job["transaction"] and job["stop_on_error"] and kind != "hive"
    dialect = job["dialect"] or kind
    if not job["split"] and _is_own(dialect, kind) and kind != "sqlite":  # Its driver takes one statement at a time.
        return ServerScript(read_unsplit(job["text"], dialect, in_transaction=atomic), atomic, job["stop_on_error"])
    statements = _read(job["text"], dialect, kind)
    check_script(statements, stop_on_error=job["stop_on_error"])
    return ServerScript(merge_transactions(statements) if atomic else statements, atomic, job["stop_on_error"])


def for_query(text: str, kind: DatabaseKind) -> ServerScript:
    """One transaction, unless it has its own. A lone statement needs none, and some allow none."""
    statements = _read(text, kind, kind)
    check_script(statements, stop_on_error=True)
    return ServerScript(statements, kind != "hive" and len(statements) > 1 and not has_transactions(statements))


def _read(text: str, dialect: str, kind: DatabaseKind) -> list[ScriptStatement]:
    if _is_own(dialect, kind):
        return read_statements(text, dialect, partial(_as_written, dialect), is_native=True)
    if is_hive(dialect):
        return read_statements(text, dialect, PortableScript(dialect, kind).step)
    return read_statements(text, dialect, partial(translated, dialect=dialect, own=kind))


def _is_own(dialect: str, kind: DatabaseKind) -> bool:
    return dialect == kind or (kind == "hive" and is_hive(dialect))


def _as_written(dialect: str, text: str) -> Step:
    step = SqlStep(text, dialect)
    if not is_hive(dialect) and ("INSERT", "OVERWRITE") in pairwise(word.key for word in step.words[:2]):
        raise InputError('this database has no INSERT OVERWRITE; run it in a task that says "dialect: hive"')
    return step


def _has(step: SqlStep, key: str) -> bool:
    return any(word.key == key for word in step.words)
