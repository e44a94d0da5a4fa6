"""Where a shell script has comments, quotes and here-documents."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

Kind = Literal["comment", "single quotes", "double quotes", "heredoc", "quoted heredoc"]

_CODE = re.compile(
    r"\\.|(?<![^\s;&|(])(?P<comment>#[^\n]*)|(?P<quoted>\$'(?:\\.|[^'\\])*'|'[^']*')|<<<"
    r"|<<-? *(?P<quote>['\"\\]?)(?P<word>[A-Za-z_][\w.-]*)['\"]?|[\"()\n]",
    re.DOTALL | re.ASCII,
)
_IN_DOUBLE_QUOTES = re.compile(r'\\.|"|\$\(', re.DOTALL)


class ShellRegion(NamedTuple):
    start: int
    end: int
    kind: Kind
    command: str = ""
    """The command that contains the region, without its comment and its single-quoted text."""


def find_regions(text: str) -> list[ShellRegion]:
    """Lists the regions in order. Only quotes, brackets and here-documents are parsed, which is enough."""
    return sorted(_regions(f"{text}\n"))


def region_at(regions: Sequence[ShellRegion], offset: int) -> ShellRegion | None:
    index = bisect_right(regions, offset, key=lambda region: region.start) - 1
    return regions[index] if index >= 0 and offset < regions[index].end else None


def _regions(text: str) -> Iterator[ShellRegion]:
    nesting: list[str] = []
    literal: list[tuple[int, int]] = []
    heredocs: list[re.Match[str]] = []
    position = line_start = 0
    while match := (_IN_DOUBLE_QUOTES if (is_quoted := nesting[-1:] == ['"']) else _CODE).search(text, position):
        if is_quoted:
            yield ShellRegion(position, match.end(), "double quotes")
        token, position = match[0], match.end()
        if (token == '"' and is_quoted) or token == ")":
            del nesting[-1:]
        elif token in ('"', "(", "$("):
            nesting.append(token)
        elif match.lastgroup in ("quoted", "comment"):
            literal.append(match.span())
        elif match.lastgroup == "word":
            heredocs.append(match)
        elif token == "\n":
            bounds = [line_start, *(bound for span in literal for bound in span), position]
            command = " ".join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
            for start, end in literal:
                yield ShellRegion(start, end, "comment" if text[start] == "#" else "single quotes", command)
            for heredoc in heredocs:
                if last := re.compile(rf"^\t*{re.escape(heredoc['word'])}$", re.MULTILINE).search(text, position):
                    yield ShellRegion(
                        position, last.start(), "quoted heredoc" if heredoc["quote"] else "heredoc", command
                    )
                    position = last.end()
            literal, heredocs, line_start = [], [], position
