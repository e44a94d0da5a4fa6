"""The contexts in SQL where a value may appear, and how it is escaped in each so that it stays data.

`write` returns the SQL for a value between `before` and `after`. Its error continues a sentence about the value.
"""

import re
from dataclasses import dataclass

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.params.values import NUMBER, Value
from dawnline.sql.tokens.tokenizer import tokenize

CONTEXT_CHARACTERS = 128
"""The characters that a context sees on each side. It is longer than any delimiter, and even: escapes come in pairs."""

_IDENTIFIER = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_WORD = re.compile(r"\w+")
_DATE_OR_TIME = re.compile(r"[0-9]+([-/:.T +][0-9]+)+Z?")
_PLAIN = re.compile(r"(?!.*--)[\w.:-]*")
_OPERATORS = tuple("+-*/<>=~!@#%^&|?")
_QUOTES = ("'", '"', "`", "$", ":'")


@dataclass(frozen=True, slots=True)
class CodeContext:
    """Outside all quotes."""

    dialect: str | None
    is_setting: bool
    """The value is in Hive's `SET name=value`, where it is text and is never evaluated."""

    def write(self, value: Value, before: str, after: str) -> str:
        text = self._fragment(value.text) if value.type == "sql" else self._word(value.text, before)
        if before.endswith(_OPERATORS) and text.startswith(_OPERATORS):
            text = f" {text}"  # `1-` followed by `-5` would start a comment.
        if after.startswith(_QUOTES):
            text = f"{text} "  # A prefix such as E would change how the string is read.
        return text

    def _word(self, text: str, before: str) -> str:
        continues_word = before[-1:].isalnum() or before.endswith(("_", "."))
        if _IDENTIFIER.fullmatch(text) or (_WORD if continues_word else NUMBER).fullmatch(text):
            return text
        if _DATE_OR_TIME.fullmatch(text):
            if self.is_setting:
                return text
            raise InputError(Message("sql.value_unquoted_date"))
        if continues_word:
            raise InputError(Message("sql.value_after_word"))
        raise InputError(Message("sql.value_not_a_word"))

    def _fragment(self, text: str) -> str:
        try:
            tokens = tokenize(text, self.dialect)
        except InputError:
            raise InputError(Message("sql.value_left_open")) from None
        ends_in_comment = text[tokens[-1].end + 1 if tokens else 0 :].strip()
        return f"{text}\n" if ends_in_comment else text


@dataclass(frozen=True, slots=True)
class QuotedContext:
    """In a string or a quoted identifier, where any character can be escaped."""

    quote: str
    doubles_quote: bool
    has_backslashes: bool
    has_variables: bool
    """Hive fills in `${...}` as a statement runs, in strings too."""

    def write(self, value: Value, before: str, after: str) -> str:
        text = value.text
        if self.has_backslashes:
            if (len(before) - len(before.rstrip("\\"))) % 2:
                raise InputError(Message("sql.value_after_backslash"))
            text = text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        if self.has_variables and "${" in before[-1:] + text:
            if not self.has_backslashes:
                raise InputError(Message("sql.value_variable_in_name"))
            text = text.replace("{", "\\{")
        return text.replace(self.quote, (self.quote if self.doubles_quote else "\\") + self.quote)


@dataclass(frozen=True, slots=True)
class RawStringContext:
    """In a raw or dollar-quoted string, which cannot contain its closing delimiter."""

    closer: str
    has_variables: bool

    def write(self, value: Value, before: str, after: str) -> str:
        reach = len(self.closer) - 1
        surrounded = (before[-reach:] if reach else "") + value.text + after[:reach]
        # Dialects differ on whether a backslash escapes the quote that ends a raw string.
        hides_end = self.closer[0] != "$" and (before + value.text).endswith("\\") and after[:1] in self.closer
        if self.closer in surrounded or hides_end:
            raise InputError(Message("sql.value_ends_raw_string", delimiter=self.closer))
        if self.has_variables and "${" in before[-1:] + value.text:
            raise InputError(Message("sql.value_variable_in_raw_string"))
        return value.text


@dataclass(frozen=True, slots=True)
class FunctionBodyContext:
    """In the dollar-quoted body of a function or a DO block: a string that is then run as code."""

    def write(self, value: Value, before: str, after: str) -> str:
        if value.type == "sql" or (_PLAIN.fullmatch(value.text) and "--" not in before[-1:] + value.text[:1]):
            return value.text
        raise InputError(Message("sql.value_in_function_body"))


SqlContext = CodeContext | QuotedContext | RawStringContext | FunctionBodyContext
