"""Reads a log in pages or lines, and searches it. Each call does a bounded amount of work, wherever it starts.

A log can hold any bytes, may be growing, and may have lost its middle to the size limit.
An offset counts all bytes that the task wrote, even dropped ones, so that a cut does not move a reader's position.
"""

import codecs
import errno
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

CUT_MARK = b"\0dawnline: the log's head has %d bytes, and its tail is from byte %d\n"
"""The first line of a file that holds only the head and the tail."""

_CUT = re.compile(CUT_MARK.replace(b"%d", rb"(\d{1,18})"))
_MAX_MARK_BYTES = 128
_MAX_CONTINUATION_BYTES = 3
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
PAGE_BYTES = 2**16
PAGE_LINES = 500
LINE_BYTES = 2**12
"""A longer line is given in parts."""
SEARCH_BYTES = 2**23


class LogPage(NamedTuple):
    data: bytes
    offset: int
    next_offset: int
    size: int


class Log(Protocol):
    size: int

    def read(self, offset: int, limit: int) -> tuple[int, bytes]:
        """Returns the offset and content of the first kept bytes from `offset` on. They end at the next gap."""


class PlaceholderLog:
    """A fixed text in place of a log that cannot be read."""

    def __init__(self, text: bytes) -> None:
        self._text, self.size = text, len(text)

    def read(self, offset: int, limit: int) -> tuple[int, bytes]:
        return offset, self._text[offset : offset + limit]


class LogFile:
    """While the task runs, the dropped bytes are a hole in the file. Afterwards the file starts with `CUT_MARK`."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.size = os.fstat(descriptor).st_size
        mark = _CUT.match(os.pread(descriptor, _MAX_MARK_BYTES, 0))
        # A task may print the same words, and paging must still reach the end.
        self._mark = mark if mark and int(mark[1]) <= min(int(mark[2]), self.size - mark.end()) else None
        self.is_cut = self._mark is not None
        if self._mark:
            self.size += int(self._mark[2]) - int(self._mark[1]) - self._mark.end()

    def read(self, offset: int, limit: int) -> tuple[int, bytes]:
        if self._mark:
            head, tail, skip = int(self._mark[1]), int(self._mark[2]), self._mark.end()
            if offset < head:
                return offset, os.pread(self._descriptor, min(limit, head - offset), skip + offset)
            start = max(offset, tail)
            return start, os.pread(self._descriptor, limit, skip + head + start - tail)
        while True:
            try:
                start = os.lseek(self._descriptor, offset, os.SEEK_DATA)
                length = min(limit, os.lseek(self._descriptor, start, os.SEEK_HOLE) - start)
                data = os.pread(self._descriptor, length, start)
                # Otherwise the hole has grown meanwhile, and some of these bytes are its zeros.
                if os.lseek(self._descriptor, start, os.SEEK_HOLE) >= start + max(len(data), 1):
                    return start, data
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                return max(offset, self.size), b""  # Nothing is kept from there on.


def read_page(path: Path, offset: int, limit: int) -> LogPage:
    """A missing file is empty."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return LogPage(b"", 0, 0, 0)
    with file:
        return page_of(LogFile(file.fileno()), offset, limit)


def page_of(log: Log, offset: int, limit: int) -> LogPage:
    """Reads up to `limit` bytes. A negative `offset` counts from the end. A gap is shown as a line of text.

    A page ends between UTF-8 characters, unless the page would then be empty: paging must always reach the end.
    """
    wanted = min(offset, log.size) if offset >= 0 else max(log.size + offset, 0)
    if offset < 0 < wanted:
        start, first = log.read(wanted, _MAX_CONTINUATION_BYTES)
        wanted += _continuing(first) if start == wanted else 0
    length = min(limit, log.size - wanted)
    start, data = log.read(wanted, length) if length > 0 else (wanted, b"")
    note = b""
    if start > wanted:
        skipped = _continuing(data[:_MAX_CONTINUATION_BYTES])
        start, data = start + skipped, data[skipped:]
        note = f"\ndawnline: {start - wanted:,} bytes are left out, as the log is over the limit\n".encode()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(data[-_MAX_CONTINUATION_BYTES:])
    unfinished, _ = decoder.getstate()
    data = data.removesuffix(unfinished) or data
    return LogPage(note + data, wanted, start + len(data), max(log.size, start + len(data)))


def _continuing(data: bytes) -> int:
    """Counts the leading bytes that belong to a character which began earlier."""
    return len(data) - len(data.lstrip(_CONTINUATION_BYTES))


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
