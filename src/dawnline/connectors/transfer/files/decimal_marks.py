"""Refuses a file in which 1.234 may mean 1234, because another number in the file has a decimal comma.

Unless the separator is a semicolon, 1.234 is first read as a fraction. The decimal comma may appear much later.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, RowBatch, RowSource, as_bytes
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.connectors.transfer.values.numbers import BOTH_MARKS, COMMA_FRACTION, POINT_OR_THOUSAND
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote


def with_decimal_check(
    source: RowSource, options: ReadOptions, texts: Callable[[], Iterator[RowBatch]] | None = None
) -> RowSource:
    """`texts` gives the source's batches without the values that are stored as numbers."""
    if options.decimal or source.separator == ";":
        return source
    positions = range(len(source.fields))

    def refuse_points(suspects: Collection[int], other_line: int, other: str) -> None:
        for batch in (texts or source.batches)():
            for position in suspects:
                if (at := _first(batch.columns[position], POINT_OR_THOUSAND)) >= 0:
                    line, value = batch.lines[at].as_py(), quote(batch.columns[position][at].as_py())
                    where = {"unit": source.unit, "line": line, "column": quote(source.fields[position].name)}
                    raise InputError(
                        Message("files.mixed_decimal_marks", **where, value=value, other_line=other_line, other=other)
                    )

    def batches() -> Iterator[RowBatch]:
        checked: set[int] = set()
        for batch in source.batches():
            for position in positions:
                column = batch.columns[position]
                if len(checked) == len(positions) or not _has_comma_fraction(column):
                    continue
                # 1,2 may be a list, so it is evidence only for its own column.
                for pattern, affected in ((BOTH_MARKS, set(positions)), (COMMA_FRACTION, {position})):
                    if (suspects := sorted(affected - checked)) and (at := _first(column, pattern)) >= 0:
                        refuse_points(suspects, batch.lines[at].as_py(), quote(column[at].as_py()))
                        checked.update(suspects)
            yield batch

    return replace(source, batches=batches)


def _has_comma_fraction(texts: Array) -> bool:
    """This runs for every column of every batch, so the cheap tests come first."""
    data = bytes(as_bytes(texts))
    return b"," in data and bool(re.search(rb",[0-9]", data)) and _first(texts, COMMA_FRACTION) >= 0


def _first(texts: Array, number: str) -> int:
    """Returns the position of the first text that matches the pattern `number`, or -1."""
    return int(pc.index(pc.match_substring_regex(texts, rf"^\s*[+(-]?(?:{number})[)-]?\s*$"), True).as_py())
