"""Stops a file in which 1.234 may be a thousand and more, because another of its numbers has a decimal comma.

Outside a file of semicolons, 1.234 is taken for a fraction at once. The comma may come any number of rows later.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, RowBatch, RowSource, as_bytes
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.connectors.transfer.values.numbers import BOTH_MARKS, COMMA_FRACTION, POINT_OR_THOUSAND
from dawnline.errors import InputError
from dawnline.model.fields import quote


def with_marks_checked(
    source: RowSource, reading: ReadOptions, texts: Callable[[], Iterator[RowBatch]] | None = None
) -> RowSource:
    """`texts` gives the source's batches without the values that are stored as numbers."""
    if reading.decimal or source.separator == ";":
        return source
    places = range(len(source.fields))

    def refuse_points(doubted: Collection[int], witness: str) -> None:
        for batch in (texts or source.batches)():
            for place in doubted:
                if (at := _first(batch.columns[place], POINT_OR_THOUSAND)) >= 0:
                    raise InputError(
                        f"in its {source.unit} {batch.lines[at].as_py()}, {quote(source.fields[place].name)} is "
                        f"{quote(batch.columns[place][at].as_py())}, which may be a fraction or thousands, as "
                        f'{witness}; add "decimal: point" or "decimal: comma" to "from", for what stands before a '
                        "fraction"
                    )

    def batches() -> Iterator[RowBatch]:
        checked: set[int] = set()
        for batch in source.batches():
            for place in places:
                column = batch.columns[place]
                if len(checked) == len(places) or not _has_comma_fraction(column):
                    continue
                # 1,2 may be a list, so it speaks only for its own column.
                for pattern, reach in ((BOTH_MARKS, set(places)), (COMMA_FRACTION, {place})):
                    if (doubted := sorted(reach - checked)) and (at := _first(column, pattern)) >= 0:
                        refuse_points(
                            doubted, f"{source.unit} {batch.lines[at].as_py()} has {quote(column[at].as_py())}"
                        )
                        checked.update(doubted)
            yield batch

    return replace(source, batches=batches)


def _has_comma_fraction(texts: Array) -> bool:
    """Every batch of every column is asked, so the cheap tests come first."""
    data = bytes(as_bytes(texts))
    return b"," in data and bool(re.search(rb",[0-9]", data)) and _first(texts, COMMA_FRACTION) >= 0


def _first(texts: Array, number: str) -> int:
    """Its position, or -1."""
    return int(pc.index(pc.match_substring_regex(texts, rf"^\s*[+(-]?(?:{number})[)-]?\s*$"), True).as_py())
