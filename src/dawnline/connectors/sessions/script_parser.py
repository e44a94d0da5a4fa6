"""Parses a script into steps. A script that is sure to fail is refused before any step runs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from dawnline.connectors.base import steps
from dawnline.connectors.base.errors import StatementError
from dawnline.connectors.base.results import shorten
from dawnline.connectors.hiveql.script import HiveScript
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SqlJob
from dawnline.sql.dialects import rules_of
from dawnline.sql.tokens.statements import SideEffect, effect_of, split
from dawnline.sql.tokens.tokenizer import WordReader, is_hive, read_words
from dawnline.sql.translation import translate

if TYPE_CHECKING:
    from dawnline.connectors.connector import Connector

_VERBS = {"START": "BEGIN", "END": "COMMIT", "ABORT": "ROLLBACK"} | {it: it for it in ("BEGIN", "COMMIT", "ROLLBACK")}
_TITLE_CHARACTERS = 60
_REASON_CHARACTERS = 500
_EXCERPT = re.compile(r"\s*^LINE \d+:.*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class ScriptStatement:
    number: int
    text: str
    """The statement as it was written."""
    title: str
    """The first words of the statement."""
    step: steps.Step
    effect: SideEffect = SideEffect.UNKNOWN

    def failure(self, reason: object) -> StatementError:
        brief = shorten(_EXCERPT.sub("", str(reason)), _REASON_CHARACTERS)
        brief = str(reason) if brief == str(reason) else brief  # An unchanged `Message` keeps its code.
        message = Message("connectors.statement_failed", number=self.number, title=self.title, reason=brief)
        return StatementError(message)


class Script(NamedTuple):
    statements: list[ScriptStatement]
    answer: ScriptStatement | None
    """The statement whose rows are the script's result, if a result is wanted."""
    is_atomic: bool
    stop_on_error: bool = True
    outputs: Sequence[str] = ()

    @property
    def writes(self) -> bool:
        """Whether the script may write. True if that is not known."""
        return not all(
            isinstance(step, steps.SqlStep) and step.is_query and all(word.key != "RETURNING" for word in step.words)
            for step in (statement.step for statement in self.statements)
        )


def parse_task(job: SqlJob, connector: "Connector", catalog: str = "") -> Script:
    # An error ends a transaction, so a script that continues after errors cannot be one.
    is_atomic = job["transaction"] and job["stop_on_error"] and connector.has_transactions
    dialect, names = job["dialect"] or connector.dialect, job["outputs"]
    if not job["split"] and _is_own(dialect, connector) and connector.takes_whole_scripts:
        statements = _read_unsplit(job["text"], dialect, is_atomic=is_atomic)
    else:
        statements = _read(job["text"], dialect, connector, catalog, stop_on_error=job["stop_on_error"])
        statements = _merge_transactions(statements) if is_atomic else statements
    answer = _last_query(statements) if names else None
    if names and answer is None:
        raise StatementError(Message("connectors.output_no_query", name=names[0]))
    return Script(statements, answer, is_atomic, job["stop_on_error"], names)


def parse_query(text: str, connector: "Connector", catalog: str = "", *, wraps_single: bool = False) -> Script:
    """Makes the script one transaction, unless it has its own. A single statement gets none, as some allow none."""
    statements = _read(text, connector.dialect, connector, catalog, stop_on_error=True)
    if not statements:
        raise StatementError(Message("connectors.no_statement"))
    is_atomic = connector.has_transactions and (wraps_single or len(statements) > 1) and not _controls(statements)
    return Script(statements, _last_query(statements) or statements[-1], is_atomic)


def _is_own(dialect: str, connector: "Connector") -> bool:
    return dialect == connector.dialect or (is_hive(connector.dialect) and is_hive(dialect))


def _last_query(statements: list[ScriptStatement]) -> ScriptStatement | None:
    for statement in reversed(statements):
        step = statement.step
        if isinstance(step, steps.WholeScriptStep) or (isinstance(step, steps.SqlStep) and step.is_query):
            return statement
    return None


def _read(
    text: str, dialect: str, connector: "Connector", catalog: str, *, stop_on_error: bool
) -> list[ScriptStatement]:
    if _is_own(dialect, connector):
        statements = _split(text, dialect, partial(_as_written, dialect), is_native=True)
    elif is_hive(dialect) and (target_class := connector.hive_target_class()):
        statements = _split(text, dialect, HiveScript(dialect, target_class(), catalog).step)
    else:
        statements = _split(text, dialect, partial(_translated, dialect, connector.dialect))
    for statement in statements if stop_on_error else ():
        if isinstance(statement.step, steps.RefusedStep):
            raise statement.failure(statement.step.reason)
    _check_transactions(statements, stop_on_error=stop_on_error)
    return statements


def _read_unsplit(text: str, dialect: str, *, is_atomic: bool) -> list[ScriptStatement]:
    """Reads a script in the database's own dialect, to be sent in one piece."""
    whole = ScriptStatement(1, text.strip(), shorten(text, _TITLE_CHARACTERS), steps.WholeScriptStep(text))
    try:
        statements = _split(text, dialect, steps.SqlStep, is_native=True)
    except StatementError:
        return [whole]  # Users often turn off splitting because the tokenizer cannot read the script.
    if not any(statement.effect.changes_data for statement in statements):
        whole = replace(whole, effect=SideEffect.QUERY)
    if is_atomic and (controls := _controls(statements)):
        raise controls[0][0].failure(Message("connectors.unsplit_transactions"))
    _check_transactions(statements, stop_on_error=True)
    return [whole] if statements else []


def _check_transactions(statements: list[ScriptStatement], *, stop_on_error: bool) -> None:
    """Refuses a script whose own transactions would silently lose work."""
    opened: ScriptStatement | None = None
    for statement, step in _controls(statements):
        if step.verb == "BEGIN" and not stop_on_error:
            raise statement.failure(Message("connectors.transaction_after_error"))
        if step.verb == "BEGIN" and opened:
            raise statement.failure(Message("connectors.transaction_open", number=opened.number))
        opened = statement if step.verb == "BEGIN" else None
    if opened:
        raise opened.failure(Message("connectors.transaction_not_ended"))


def _merge_transactions(statements: list[ScriptStatement]) -> list[ScriptStatement]:
    """Turns the script's BEGIN and COMMIT into no-ops, because the whole task is one transaction."""
    for statement, step in _controls(statements):
        if step.verb == "ROLLBACK":
            raise statement.failure(Message("connectors.rollback_in_task"))
        if step.text:
            raise statement.failure(Message("connectors.transaction_options"))
    merged = steps.SkippedStep("the whole task is one transaction")
    return [replace(each, step=merged) if isinstance(each.step, steps.TransactionStep) else each for each in statements]


def _controls(statements: list[ScriptStatement]) -> list[tuple[ScriptStatement, steps.TransactionStep]]:
    return [(each, each.step) for each in statements if isinstance(each.step, steps.TransactionStep)]


def _split(
    text: str, dialect: str, to_step: Callable[[str], steps.Step], *, is_native: bool = False
) -> list[ScriptStatement]:
    """Only a script in the database's own dialect may have options in BEGIN and ROLLBACK."""
    try:
        texts = split(text, dialect)
    except InputError as error:
        raise StatementError(str(error)) from None
    read_control = _control_with_options if is_native and rules_of(dialect).has_transaction_options else _control
    statements = []
    for number, written in enumerate(texts, 1):
        words = read_words(written, dialect)
        reader = WordReader(written, words)
        title = shorten(reader.rest or written, _TITLE_CHARACTERS)
        try:
            may_be_control = reader.peek() in _VERBS and not any(word.key == ";" for word in words)
            step = (may_be_control and read_control(reader)) or to_step(written)
        except InputError as error:
            step = steps.RefusedStep(str(error))
        effect = effect_of(words) if isinstance(step, steps.SqlStep | steps.FunctionStep) else SideEffect.NONE
        statements.append(ScriptStatement(number, written, title, step, effect))
    return statements


def _control(statement: WordReader) -> steps.TransactionStep | None:
    verb = _VERBS[statement.take().key]
    statement.accept("TRANSACTION", "TRAN", "WORK")
    statement.finish()
    return steps.TransactionStep(verb)


def _control_with_options(statement: WordReader) -> steps.TransactionStep | None:
    text, first = statement.rest, statement.take().key
    if first == "START" and statement.peek() != "TRANSACTION":
        return None
    statement.accept("DEFERRED", "IMMEDIATE", "EXCLUSIVE")  # SQLite's modes. A writer always locks at BEGIN.
    statement.accept("TRANSACTION", "WORK")
    if statement.accept("TO", "NOT ATOMIC", "PREPARED"):
        return None
    if _VERBS[first] != "BEGIN":
        statement.finish()
    return steps.TransactionStep(_VERBS[first], None if statement.done else text)


def _as_written(dialect: str, text: str) -> steps.Step:
    step = steps.SqlStep(text, dialect)
    if not is_hive(dialect) and ("INSERT", "OVERWRITE") in pairwise(word.key for word in step.words):
        raise InputError(Message("connectors.no_insert_overwrite"))
    return step


def _translated(dialect: str, own: str, text: str) -> steps.Step:
    step = steps.SqlStep(translate(text, dialect, own), own)
    if not step.words:
        raise InputError(Message("connectors.no_translation", dialect=dialect))
    return step
