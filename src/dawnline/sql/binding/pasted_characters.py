"""Finds characters that were pasted into a script's code, which a shell or database would read as part of a word."""

import re
from collections.abc import Iterator

from dawnline.messages import Message
from dawnline.model.characters import CURLY_QUOTES, DASHES, HIDDEN, ODD_SPACES, describe_character
from dawnline.model.params.shell_regions import find_regions, region_at
from dawnline.sql.dialects import rules_of

_IN_SHELL = re.compile(
    rf"{HIDDEN}|(?<![^\0-\x7f])[{ODD_SPACES}]|(?<![^\s=(])(?:[{CURLY_QUOTES}](?=[ -~])|[{DASHES}](?=[A-Za-z{DASHES}-]))"
)
_IN_SQL = re.compile(rf"{HIDDEN}|[{CURLY_QUOTES}\uff0c\uff1b]")
_ODD_SPACE = re.compile(f"[{ODD_SPACES}]")


def pasted_in_shell(text: str) -> Iterator[tuple[int, str]]:
    """Yields the offset and a message for the first occurrence of each such character."""
    if matches := [] if text.isascii() else list(_IN_SHELL.finditer(text)):
        regions = find_regions(text)
        yield from _first_of_each([match for match in matches if region_at(regions, match.start()) is None])


def pasted_in_sql(text: str, dialect: str | None) -> Iterator[tuple[int, str]]:
    from dawnline.sql.binding.placeholders import is_code  # It imports sqlglot, which is slow.

    if text.isascii():
        return
    matches = [*_IN_SQL.finditer(text), *(() if rules_of(dialect).skips_unicode_spaces else _ODD_SPACE.finditer(text))]
    # The tokenizer skips unusual spaces. Replace each with a letter, to find out whether it is in a comment.
    lettered = _ODD_SPACE.sub("_", text)
    yield from _first_of_each([match for match in matches if is_code(lettered, dialect, match.start())])


def _first_of_each(matches: list[re.Match[str]]) -> Iterator[tuple[int, str]]:
    for char, offset in {match[0]: match.start() for match in reversed(matches)}.items():
        yield offset, Message("sql.pasted_character", character=describe_character(char))
