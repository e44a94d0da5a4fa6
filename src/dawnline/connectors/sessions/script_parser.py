"""Parses a script into steps. A script that is sure to fail is refused before any step runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from dawnline.connectors.base.errors import StatementError
from dawnline.connectors.base.results import shorten
from dawnline.connectors.base.steps import (
    FunctionStep,
    RefusedStep,
    SkippedStep,
    SqlStep,
    Step,
    TransactionStep,
    WholeScriptStep,
)
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.side_effects import SideEffect, effect_of
from dawnline.sql.tokens.splitter import split
from dawnline.sql.tokens.words import WordReader, read_words
from dawnline.sql.translation import translate

_VERBS = {
    **dict.fromkeys(("BEGIN", "START"), "BEGIN"),
    **dict.fromkeys(("COMMIT", "END"), "COMMIT"),
    **dict.fromkeys(("ROLLBACK", "ABORT"), "ROLLBACK"),
}
_TITLE_CHARACTERS = 60
_REASON_CHARACTERS = 500
_EXCERPT = re.compile(r"\s*^LINE \d+:.*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class ScriptStatement:
    number: int
    text: str
    """As it was written."""
    title: str
    """Its first words."""
    step: Step
    effect: SideEffect = SideEffect.UNKNOWN

    def failure(self, reason: object) -> StatementError:
        brief = shorten(_EXCERPT.sub("", str(reason)), _REASON_CHARACTERS)
        brief = str(reason) if brief == str(reason) else brief  # An unchanged `Message` keeps its code.
        return StatementError(
            Message("connectors.statement_failed", number=self.number, title=self.title, reason=brief)
        )


def read_unsplit(text: str, dialect: str | None = None, *, in_transaction: bool) -> list[ScriptStatement]:
    """A script in the database's own dialect, to be sent in one piece."""
    whole = [ScriptStatement(1, text.strip(), shorten(text, _TITLE_CHARACTERS), WholeScriptStep(text))]
    try:
        statements = read_statements(text, dialect, SqlStep, is_native=dialect is not None)
    except StatementError:
        return whole  # Users often turn off splitting because the tokenizer cannot read the script.
    if not any(statement.effect.changes_data for statement in statements):
        whole = [replace(whole[0], effect=SideEffect.QUERY)]
    if controls := _controls(statements):
        if in_transaction:
            raise controls[0][0].failure(Message("connectors.unsplit_transactions"))
        check_transactions(statements, stop_on_error=True)
    return whole if statements else []


def has_transactions(statements: list[ScriptStatement]) -> bool:
    return bool(_controls(statements))


def check_script(statements: list[ScriptStatement], *, stop_on_error: bool) -> None:
    for statement in statements if stop_on_error else ():
        if isinstance(statement.step, RefusedStep):
            raise statement.failure(statement.step.reason)
    check_transactions(statements, stop_on_error=stop_on_error)


def check_transactions(statements: list[ScriptStatement], *, stop_on_error: bool) -> None:
    """Refuses a script whose own transactions would silently lose work."""
    opened: ScriptStatement | None = None
    for statement, verb in _controls(statements):
        if verb == "BEGIN" and not stop_on_error:
            raise statement.failure(Message("connectors.transaction_after_error"))
        if verb == "BEGIN" and opened:
            raise statement.failure(Message("connectors.transaction_open", number=opened.number))
        opened = statement if verb == "BEGIN" else None
    if opened:
        raise opened.failure(Message("connectors.transaction_not_ended"))


def merge_transactions(statements: list[ScriptStatement]) -> list[ScriptStatement]:
    """Turns the script's BEGIN and COMMIT into no-ops, because the whole task is one transaction."""
    for statement, verb in _controls(statements):
        if verb == "ROLLBACK":
            raise statement.failure(Message("connectors.rollback_in_task"))
        if isinstance(statement.step, TransactionStep) and statement.step.text:
            raise statement.failure(Message("connectors.transaction_options"))
    merged = SkippedStep("the whole task is one transaction")
    return [replace(each, step=merged) if isinstance(each.step, TransactionStep) else each for each in statements]


def _controls(statements: list[ScriptStatement]) -> list[tuple[ScriptStatement, str]]:
    return [(statement, statement.step.verb) for statement in statements if isinstance(statement.step, TransactionStep)]


def read_statements(
    text: str, dialect: str | None, to_step: Callable[[str], Step], *, is_native: bool = False
) -> list[ScriptStatement]:
    """A script that `is_native` may have forms of BEGIN and ROLLBACK that DuckDB lacks."""
    try:
        texts = split(text, dialect)
    except InputError as error:
        raise StatementError(str(error)) from None
    statements = []
    for number, written in enumerate(texts, 1):
        words = read_words(written, dialect)
        reader = WordReader(written, words)
        title = shorten(reader.rest or written, _TITLE_CHARACTERS)
        try:
            is_block = any(word.key == ";" for word in words)
            control = None if is_block else _native_control(reader) if is_native else _control(reader)
            step = control or to_step(written)
        except InputError as error:
            step = RefusedStep(str(error))
        effect = effect_of(words) if isinstance(step, SqlStep | FunctionStep) else SideEffect.NONE
        statements.append(ScriptStatement(number, written, title, step, effect))
    return statements


def _control(statement: WordReader) -> TransactionStep | None:
    if statement.peek() not in _VERBS:
        return None
    verb = _VERBS[statement.take().key]
    statement.accept("TRANSACTION", "TRAN", "WORK")
    statement.finish()
    return TransactionStep(verb)


def _native_control(statement: WordReader) -> TransactionStep | None:
    text, first = statement.rest, statement.peek()
    if first not in _VERBS or (first == "START" and statement.peek(1) != "TRANSACTION"):
        return None
    statement.take()
    statement.accept("DEFERRED", "IMMEDIATE", "EXCLUSIVE")  # SQLite's modes. A writer always locks at BEGIN.
    statement.accept("TRANSACTION", "WORK")
    if statement.accept("TO", "NOT ATOMIC", "PREPARED"):
        return None
    if _VERBS[first] != "BEGIN":
        statement.finish()
    return TransactionStep(_VERBS[first], None if statement.done else text)


def translated(text: str, dialect: str, own: str) -> Step:
    step = SqlStep(translate(text, dialect, own), own)
    if not step.words:
        raise InputError(Message("connectors.no_translation", dialect=dialect))
    return step
