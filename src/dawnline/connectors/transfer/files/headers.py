"""Which row of a CSV file or a sheet has the names of its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dawnline.connectors.transfer.files.header_scoring import (
    MISSING,
    VALUE,
    Columns,
    likely_names,
    looks_like_data,
    mostly_values,
    words_above_values,
)
from dawnline.connectors.transfer.names import folded
from dawnline.connectors.transfer.plan import ReadOptions, TransferSource
from dawnline.errors import InputError
from dawnline.model.fields import quote

Cells = Sequence[str | None]

_MOST_TITLES = 5
_LABEL = re.compile(r"：|:( |$)")


class FileRow(NamedTuple):
    line: int
    cells: Cells

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell and not cell.isspace()]

    @property
    def is_words(self) -> bool:
        return not any(VALUE.fullmatch(cell) for cell in self.filled)

    @property
    def is_caption(self) -> bool:
        """Such as "Unit: kg", or a label and its date."""
        return not self.is_words or any(":" in cell or "：" in cell for cell in self.filled)

    def at(self, place: int) -> str:
        return (self.cells[place] or "").strip() if place < len(self.cells) else ""

    def compared_with(self, below: Sequence["FileRow"]) -> tuple[list[str], Columns]:
        """Its cells, and the values below each. A repeat of this row is left out."""
        places = range(len(self.cells))
        others = [row for row in below if row.filled != self.filled]
        return [self.at(place) for place in places], [_column(others, place) for place in places]


def usual_width(rows: Sequence[FileRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(rows: Sequence[FileRow], reading: ReadOptions, unit: str, expected: Collection[str]) -> FileRow | None:
    """Among the first rows that hold anything. `expected` has the names that the target and the task know."""
    if reading.header == 0 or not rows:
        return None
    if reading.header is not None:
        if given := next((row for row in rows if row.line == reading.header), None):
            return given
        raise InputError(f'its {unit} {reading.header} is empty or missing, so it is no header; mend "header"')
    known = set(map(folded, (*expected, *reading.columns)))
    if named := _with_known_names(rows, known, unit):
        return named
    index = next(index for index, row in enumerate(rows) if not _is_title(row, rows[index + 1 :]))
    header, below = rows[index], rows[index + 1 :]
    if VALUE.fullmatch(header.filled[0]) and header.cells[0]:
        raise _no_header(header, reading, unit)
    # A file that is appended to takes no "header". Its names are checked against the source's instead.
    if isinstance(reading, TransferSource):
        rival = _rival_below(header, below, reading.nulls)
        if not rival and index and _may_be_header(rows[index - 1], header, below):
            rival = rows[index - 1]
        rival = rival or _rival_among_text(header, below)
        if rival:
            first, second = sorted((header.line, rival.line))
            raise InputError(
                f'its header may be {unit} {first} or {unit} {second}; add "header: {first}" or "header: {second}" '
                'to "from"'
            )
        if not (_count_known(header, known) or _looks_like_names(header, below)):
            raise _no_header(header, reading, unit)
    return header


def _no_header(row: FileRow, reading: ReadOptions, unit: str) -> InputError:
    columns = "" if reading.columns else ' and "columns: [a, b]"'
    return InputError(
        f"its {unit} {row.line}, which begins with {quote(row.filled[0])}, looks like data and not like a header; "
        f'add "header: 0"{columns} to "from" if the file has no header, or else "header: {row.line}" or the number '
        f"of the {unit} that has the names"
    )


def _count_known(row: FileRow, known: Collection[str]) -> int:
    return len({folded(cell.lstrip("\ufeff")) for cell in row.filled}.intersection(known))


def _with_known_names(rows: Sequence[FileRow], known: Collection[str], unit: str) -> FileRow | None:
    """The first row with the most known names, if most of its cells are such and only titles are above it."""
    index = max(range(len(rows)), key=lambda index: _count_known(rows[index], known))
    best, below = rows[index], rows[index + 1 :]
    if _count_known(best, known) * 2 <= len(best.filled) or len(best.filled) * 2 <= _fullness(below):
        return None
    wide = [row for row in rows[:index] if len(row.filled) >= len(best.filled)]
    if len(wide) > _MOST_TITLES or any(_is_row_of(row, below) for row in wide):
        return None
    # One title may be as wide as the table. Several such lines right above the header may be rows that were sorted.
    is_adjacent = bool(wide) and wide[-1].line + 1 == best.line
    plain = [row for row in wide if is_adjacent and not any(map(_LABEL.search, row.filled))]
    if len(plain) > 1 or any(not below or all(map(VALUE.fullmatch, row.filled)) for row in plain):
        raise InputError(
            f"its header seems to be {unit} {best.line}, but {unit} {plain[0].line} above it looks like data; move the "
            f'header to the top, or add "header: {best.line}" to "from" to leave out all that is above it'
        )
    return best


def _is_row_of(row: FileRow, table: Sequence[FileRow]) -> bool:
    """Whether it has numbers or dates in just the columns in which the table has."""
    cells, columns = row.compared_with(table)
    pairs = [(bool(VALUE.fullmatch(cell)), mostly_values(column)) for cell, column in zip(cells, columns, strict=True)]
    return (True, True) in pairs and all(own == theirs for own, theirs in pairs)


def _looks_like_names(header: FileRow, below: Sequence[FileRow]) -> bool:
    compared = header.compared_with(below)
    if looks_like_data(*compared):
        return False
    are_letters = all(len(cell) == 1 and cell.islower() for cell in header.filled)  # Such as x and y.
    is_alone = not below and not any("@" in cell[1:] or "://" in cell for cell in header.filled)
    return bool(are_letters or is_alone or words_above_values(*compared) or likely_names(*compared))


def _rival_among_text(header: FileRow, below: Sequence[FileRow]) -> FileRow | None:
    """In a table of only text, a row near the top that is at least as much like names as the header is."""
    if words_above_values(*header.compared_with(below)):
        return None
    others = [row for row in below if row.filled != header.filled]
    for index, row in enumerate(others[:_MOST_TITLES]):
        rest = others[index + 1 :]
        names = likely_names(*row.compared_with(rest if len(rest) > 1 else ()))
        if rest and names * 2 >= len(row.cells) and names >= likely_names(*header.compared_with(rest)):
            return row
    return None


def _fullness(rows: Sequence[FileRow]) -> int:
    width = usual_width(rows)
    return max((len(row.filled) for row in rows if len(row.cells) == width), default=0)


def _is_title(row: FileRow, below: Sequence[FileRow]) -> bool:
    width, usual, filled = usual_width(below), _fullness(below), len(row.filled)
    if not below or (filled >= usual and not (row.filled[0].startswith("#") and len(row.cells) != width)):
        return False
    if not row.cells[0] and below[0].cells[0] and filled == usual - 1:
        return False  # A header over row labels, which have no name.
    if filled * 2 <= usual or row.filled[0].startswith("#") or row.filled[0].endswith((":", "：")):
        return True
    if row.is_caption and _names_over_values(below, ()):
        return True
    stands_apart = len(row.cells) != width or below[0].line > row.line + 1
    return (
        stands_apart
        and any(each.is_words and len(each.filled) == usual for each in below[:_MOST_TITLES])
        and not below[-1].is_words
    )


def _names_over_values(rows: Sequence[FileRow], nulls: Collection[str]) -> FileRow | None:
    """A full row of words near the top, below which a column turns to numbers or dates for good."""
    usual = _fullness(rows)
    for index, row in enumerate(rows[:_MOST_TITLES]):
        if not row.is_words or len(row.filled) < usual:
            continue
        if any(cell in nulls or MISSING.fullmatch(cell) for cell in row.filled):
            continue
        for place in range(len(row.cells)):
            if _has_values(rows[index + 1 :], place) and not any(
                VALUE.fullmatch(each.at(place)) for each in rows[:index]
            ):
                return row
    return None


def _has_values(rows: Sequence[FileRow], place: int) -> bool:
    return mostly_values(_column(rows, place))


def _column(rows: Sequence[FileRow], place: int) -> list[str]:
    return [cell for row in rows if (cell := row.at(place))]


def _rival_below(header: FileRow, below: Sequence[FileRow], nulls: Collection[str]) -> FileRow | None:
    """The row that has the names, if what was taken for the header is a title as wide as the table."""
    others = [row for row in below if row.filled != header.filled]
    if rival := _names_over_values(others, nulls):
        return rival
    if len(others) < 2 or not others[0].is_words or len(others[0].filled) < _fullness(others):
        return None
    first, second = others[:2]
    stands_apart = below[0].line > header.line + 1 and second.line == first.line + 1
    is_short_caption = header.is_caption and len(header.filled) < len(first.filled) and header.cells[0]
    return first if stands_apart or is_short_caption or not header.is_words else None


def _may_be_header(title: FileRow, header: FileRow, below: Sequence[FileRow]) -> bool:
    """Whether the title may as well be a header, over values that have the separator in them."""
    if title.filled[0].startswith("#") or title.is_caption or header.line > title.line + 1:
        return False
    if len(title.cells) == len(header.cells) > 2:
        return False
    return not (header.is_words and any(_has_values(below, place) for place in range(len(header.cells))))
