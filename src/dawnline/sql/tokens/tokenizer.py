"""Tokenizes SQL with exact offsets. Splitting and rendering use the tokens to tell code from strings."""

import re
from functools import cache

from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.hive import Hive
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token
from sqlglot.tokens import Tokenizer

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.dialects import OWN_DIALECT, rules_of

_ADDED_PATHS = re.compile(
    r"\badd\s+(?:jar|file|archive)s?\s[^;'\"`\n]*|\bdfs\s+-[^;'\"`\n]*|\bset\s+[\w.:]+\s*=\s*\w*:?/[^;'\"`\s]*",
    re.IGNORECASE,
)


class UnreadableSqlError(InputError):
    def __init__(self, text: str, offset: int) -> None:
        line, rest = text.count("\n", 0, offset) + 1, quote(text[offset:])
        super().__init__(Message("sql.unreadable", line=line, text=rest))
        self.offset = offset


def tokenize(text: str, dialect: str | None) -> list[Token]:
    """Comments are not tokens: they lie in the gaps between them. A token's `end` is its last character."""
    tokenizer = tokenizer_class(dialect)(dialect or OWN_DIALECT)
    if is_hive(dialect):
        # The path in `ADD JAR lib/*.jar`, `dfs -ls /a/*` or `SET x=/a/*` has no quotes, and opens no comment.
        text = _ADDED_PATHS.sub(lambda command: command[0].replace("/*", "/_"), text)
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        rest = text[tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0 :].lstrip()
        raise UnreadableSqlError(text, len(text) - len(rest)) from None


@cache
def tokenizer_class(dialect: str | None) -> type[Tokenizer]:
    base = Dialect.get_or_raise(dialect or OWN_DIALECT).tokenizer_class
    # sqlglot would turn all that follows CALL, EXPLAIN or SHOW into one string with wrong offsets.
    corrections: dict[str, object] = {"COMMANDS": set()}
    if not rules_of(dialect).may_nest_comments:
        corrections["NESTED_COMMENTS"] = False
    return type(base.__name__, (base,), corrections)


@cache
def is_hive(dialect: str | None) -> bool:
    """Whether the dialect is Hive's or is derived from it, as Spark's is."""
    return isinstance(Dialect.get_or_raise(dialect or OWN_DIALECT), Hive)
