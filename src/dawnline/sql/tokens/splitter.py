"""Cuts a script into its statements."""

from dawnline.sql.tokens.compound_statements import end_of_statement
from dawnline.sql.tokens.words import read_words


def split(text: str, dialect: str | None) -> list[str]:
    """Each statement as it was written, with the comments before it and without its semicolon."""
    words = read_words(text, dialect)
    statements = []
    first = start = 0
    while first <= len(words):
        last = end_of_statement(words, first, dialect)
        written = text[start : words[last].start] if last < len(words) else text[start:]
        runs_comments = dialect == "mysql" and ("/*!" in written or "/*M!" in written)
        if last > first or runs_comments:
            statements.append(written.strip())
        first, start = last + 1, words[last].end if last < len(words) else len(text)
    return statements
