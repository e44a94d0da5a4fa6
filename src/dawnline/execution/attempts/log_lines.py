"""Splits a log into lines and searches it. Each call does a bounded amount of work, wherever it starts."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dawnline.execution.attempts.log_reader import Log

PAGE_BYTES = 2**16
PAGE_LINES = 500
LINE_BYTES = 2**12
"""A longer line is given in parts."""
SEARCH_BYTES = 2**23


class RawLine(NamedTuple):
    start: int
    end: int
    data: bytes | None
    """Without the line break. None for a gap of dropped bytes."""


class SearchProgress(NamedTuple):
    found: int | None
    next: int | None
    """Where to continue, if nothing was found and the log has more."""


def lines_from(log: Log, offset: int) -> list[RawLine]:
    lines = list(islice(_lines(log, offset, log.size), PAGE_LINES + 1))
    # The last line may be incomplete.
    return lines[:-1] if len(lines) > 1 and lines[-1].end < log.size else lines


def lines_before(log: Log, offset: int) -> list[RawLine]:
    offset = min(offset, log.size)
    end = _kept_until(log, offset)
    start = max(end - PAGE_BYTES, 0)
    lines = list(_lines(log, start, end))
    # The first line may be incomplete.
    lines = lines[1:] if start and len(lines) > 1 else lines
    return [*lines[-PAGE_LINES:], *([RawLine(end, offset, None)] if end < offset else [])]


def search(log: Log, text: bytes, offset: int, *, backwards: bool, match_case: bool) -> SearchProgress:
    """Finds the first match that starts at or after `offset`, or the last that starts before it."""
    offset, wanted = min(offset, log.size), text if match_case else text.lower()
    if backwards:
        end = _kept_until(log, offset)
        start = max(end - SEARCH_BYTES, 0)
    else:
        start = log.read(offset, 1)[0]
        end = min(start + SEARCH_BYTES, log.size)
    pieces = list(_kept(log, start, min(end + len(text) - 1, log.size), SEARCH_BYTES + len(text)))
    for at, data in reversed(pieces) if backwards else pieces:
        searched = data if match_case else data.lower()
        if (index := searched.rfind(wanted) if backwards else searched.find(wanted)) >= 0:
            return SearchProgress(at + index, None)
    return SearchProgress(None, (start or None) if backwards else end if end < log.size else None)


def _kept_until(log: Log, offset: int) -> int:
    """`offset`, or else where the gap before it starts."""
    if offset == 0 or log.read(offset - 1, 1)[0] < offset:
        return offset
    return bisect_left(range(offset), offset, key=lambda each: log.read(each, 1)[0])


def _kept(log: Log, offset: int, end: int, budget: int) -> Iterator[tuple[int, bytes]]:
    while offset < end and budget > 0:
        start, data = log.read(offset, min(budget, end - offset))
        if not (data := data[: max(end - start, 0)]):
            return
        yield start, data
        offset, budget = start + len(data), budget - len(data)


def _lines(log: Log, offset: int, end: int) -> Iterator[RawLine]:
    for start, data in _kept(log, offset, end, PAGE_BYTES):
        if start > offset:
            yield RawLine(offset, start, None)
        offset = start
        for part in (part for line in data.splitlines(keepends=True) for part in _parts(line)):
            yield RawLine(offset, offset + len(part), part.rstrip(b"\r\n"))
            offset += len(part)


def _parts(line: bytes) -> Iterator[bytes]:
    while len(line.rstrip(b"\r\n")) > LINE_BYTES:
        between_characters = (at for at in range(LINE_BYTES, LINE_BYTES - 4, -1) if line[at] & 0xC0 != 0x80)
        cut = next(between_characters, LINE_BYTES)
        yield line[:cut]
        line = line[cut:]
    yield line
