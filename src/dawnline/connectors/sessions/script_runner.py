"""Runs a script's statements in a session, and logs each statement."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.errors import StatementError
from dawnline.connectors.base.results import PREVIEW_ROWS, StatementResult, as_outputs, preview
from dawnline.connectors.base.steps import (
    FunctionStep,
    RefusedStep,
    SkippedStep,
    SqlStep,
    Step,
    TransactionStep,
    WholeScriptStep,
)
from dawnline.connectors.sessions.script_parser import ScriptStatement
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import Result

_LOGGED_CHARACTERS = 10_000
_NAMED_FAILURES = 20


class AnySession(Protocol):
    """A session on any database, as `ScriptRunner` needs it."""

    commits: CommitLog

    @property
    def is_usable(self) -> bool: ...

    def is_statement_error(self, error: Exception) -> bool:
        """Whether the error is the statement's fault. Any other error ends the session."""

    def execute(self, sql: str) -> int | None: ...

    def rows(self, sql: str) -> list[tuple[Any, ...]]: ...

    def preview(self, sql: str) -> StatementResult: ...

    def fetch(self, sql: str, limit: int) -> StatementResult: ...

    def control(self, verb: str) -> None: ...

    def transaction(self) -> AbstractContextManager[None]: ...

    def tracking(self, statement: ScriptStatement) -> AbstractContextManager[None]:
        """Wraps one statement, and notes in `commits` what that commits."""

    def interruptible(self) -> AbstractContextManager[None]: ...


def source_of_outputs(statements: list[ScriptStatement], names: list[str]) -> ScriptStatement | None:
    answer = _last_query(statements) if names else None
    if names and answer is None:
        raise StatementError(Message("connectors.output_no_query", name=names[0]))
    return answer


def source_of_rows(statements: list[ScriptStatement]) -> ScriptStatement:
    if not statements:
        raise StatementError(Message("connectors.no_statement"))
    return _last_query(statements) or statements[-1]


def _outputs_of(answer: ScriptStatement, result: StatementResult, names: list[str]) -> dict[str, str]:
    try:
        return as_outputs(result.table, names)
    except InputError as error:
        raise answer.failure(error) from None


def _last_query(statements: list[ScriptStatement]) -> ScriptStatement | None:
    """Finds the statement whose rows are the script's result."""
    for statement in reversed(statements):
        step = statement.step
        if isinstance(step, WholeScriptStep) or (isinstance(step, SqlStep) and step.is_query):
            return statement
    return None


class ScriptRunner:
    def __init__(self, session: AnySession, log: Callable[[str], None]) -> None:
        self._session = session
        self._log = log

    def run_task(
        self,
        statements: list[ScriptStatement],
        answer: ScriptStatement | None,
        names: list[str],
        mask: Callable[[str], str],
        *,
        stop_on_error: bool,
        is_atomic: bool,
    ) -> dict[str, str]:
        """Run a task's script, and return its outputs. The caller opens and commits the transaction, if it has one."""
        last = statements[-1] if statements and not is_atomic and not answer else None
        result = self.run(statements, answer, PREVIEW_ROWS, stop_on_error=stop_on_error, last=last)
        # Before the commit, so that a task that fails on a missing output has changed nothing.
        outputs = _outputs_of(answer, result, names) if answer else {}
        outputs = {name: mask(value) for name, value in outputs.items()}
        self._session.commits.finish_with(Result(outcome="success", ended=0, outputs=outputs))
        return outputs

    def run(
        self,
        statements: list[ScriptStatement],
        answer: ScriptStatement | None,
        limit: int,
        *,
        stop_on_error: bool,
        last: ScriptStatement | None = None,
    ) -> StatementResult:
        """Return the result of `answer`, with the exact values of up to `limit` rows.

        Once `last` has committed, the task has succeeded.
        """
        kept = StatementResult()
        failures: dict[int, StatementError] = {}
        for statement in statements:
            self._log(f"[{statement.number}/{len(statements)}] {_clipped(statement.text)}")
            if statement is last and not failures:
                self._session.commits.finish_with(Result(outcome="success", ended=0))
            try:
                result = self._run_logged(statement, limit if statement is answer else None)
            except StatementError as error:
                if stop_on_error or not self._session.is_usable:
                    raise
                failures[statement.number] = error
            else:
                kept = result if statement is answer else kept
        if failures:
            raise _summary(failures, len(statements))
        return kept

    def _run_logged(self, statement: ScriptStatement, limit: int | None) -> StatementResult:
        started = time.monotonic()
        try:
            with self._session.tracking(statement):
                result = self._perform(statement.step, limit)
        except Exception as error:
            if not self._session.is_statement_error(error):
                raise
            self._log(f"  failed after {time.monotonic() - started:.3f}s: {_clipped(str(error))}")
            raise statement.failure(error) from None
        for line in preview(result.table) if result.table else ():
            self._log(f"  {line}")
        note = f"; {result.note}" if result.note else ""
        self._log(f"  {_count(result)} in {time.monotonic() - started:.3f}s{note}")
        return result

    def _perform(self, step: Step, limit: int | None) -> StatementResult:
        session = self._session
        match step:
            case RefusedStep():
                raise InputError(step.reason)
            case SkippedStep():
                return StatementResult(note=f"nothing to do: {step.reason}")
            case TransactionStep():
                session.control(step.text or step.verb)
                return StatementResult()
            case FunctionStep():
                with session.transaction(), session.interruptible():
                    return step.run(session)
        with session.interruptible():
            if isinstance(step, SqlStep) and not step.is_query:
                return StatementResult(session.execute(step.text))
            return session.preview(step.text) if limit is None else session.fetch(step.text, limit)


def _count(result: StatementResult) -> str:
    if result.count is None:
        return "done"
    return f"{'more than ' * result.has_more}{result.count:,} row{'s' * (result.count != 1)}"


def _clipped(text: str) -> str:
    left_out = len(text) - _LOGGED_CHARACTERS
    return text if left_out <= 0 else f"{text[:_LOGGED_CHARACTERS]}… ({left_out:,} more characters)"


def _summary(failures: dict[int, StatementError], total: int) -> StatementError:
    numbers = ", ".join(map(str, list(failures)[:_NAMED_FAILURES])) + ", …" * (len(failures) > _NAMED_FAILURES)
    first = next(iter(failures.values()))
    return StatementError(
        Message("connectors.statements_failed", count=len(failures), total=total, numbers=numbers, first=first)
    )
