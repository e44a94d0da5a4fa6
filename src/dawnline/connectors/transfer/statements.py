"""Validates the SQL that a user gives a transfer, so that it can be embedded in other statements."""

from sqlglot.tokenizer_core import TokenType

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.tokenizer import tokenize

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "ALTER", "TRUNCATE")


def only_statement(text: str, dialect: str) -> str:
    """Returns the only statement, without the semicolons and comments after it."""
    tokens = tokenize(text, dialect)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise InputError(Message("sync.only_comments"))
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise InputError(Message("sync.one_statement"))
    if (verb := text[tokens[0].start : tokens[0].end + 1].upper()) in _WRITES:
        raise InputError(Message("sync.writing_statement", verb=verb))
    return text[: tokens[-1].end + 1]


def is_ordered_without_limit(query: str, dialect: str) -> bool:
    depth, outermost = 0, set()
    for token in tokenize(query, dialect):
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if not depth:
            outermost.add(token.token_type)
    return TokenType.ORDER_BY in outermost and not outermost & {TokenType.LIMIT, TokenType.FETCH}


def own_query(text: str, dialect: str | None, own_dialect: str) -> str:
    """Returns the query in the dialect of its database."""
    query = only_statement(text, dialect or own_dialect)
    if dialect in (None, own_dialect):
        return query
    from dawnline.sql.translation import translate

    return translate(query, dialect or own_dialect, own_dialect)
