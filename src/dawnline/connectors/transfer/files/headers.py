"""Finds the row of a CSV file or a sheet that has the column names, by comparing cells with the values below them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dawnline.connectors.transfer.names import folded
from dawnline.connectors.transfer.plan import ReadOptions, TransferSource
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

Cells = Sequence[str | None]

_MAX_TITLES = 5
_LABEL = re.compile(r"：|:( |$)")
VALUE = re.compile(r"[-+]?[0-9][-0-9.,/: T]*")
MISSING = re.compile(r"n/?a|nan|null|none|unknown|tb[acd]|未知|待定|暂无|\\n|#.*[!?a]|\W*", re.IGNORECASE)
"""The texts that people write for a missing number."""

_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/.]\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.]\d{4}")
_NOT_A_WORD = re.compile(r".*(?:\d|\w@\w|://).*|true|false", re.IGNORECASE | re.DOTALL)
_USUAL_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|name|code|type|date|time|address|description|category|status|number|email|phone|key|value|head)"
    r"|(?:user|first|last|sur|file)name|city|country|region|department|title|label|notes?|comments?|remarks?|url|text"
    r"|column|field|product|item|brand|company|team|role|gender|colou?r|message|tag|sku|zip|state|province|street"
    r"|客户|产品|商品|品牌|公司|门店|渠道|职位"
    r"|.*(?:名称|姓名|编号|编码|代码|类型|类别|日期|时间|地址|备注|描述|状态)|名字|城市|省份|地区|部门|性别|电话|邮箱|标题",
    re.IGNORECASE,
)

Columns = Sequence[Sequence[str]]
"""For each cell of the row, the values below it."""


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
        """Whether the row is like "Unit: kg", or a label with a date."""
        return not self.is_words or any(":" in cell or "：" in cell for cell in self.filled)

    def at(self, position: int) -> str:
        return (self.cells[position] or "").strip() if position < len(self.cells) else ""

    def compared_with(self, below: Sequence["FileRow"]) -> tuple[list[str], Columns]:
        """Returns this row's cells, and the values below each cell. Repeats of this row are left out."""
        positions = range(len(self.cells))
        others = [row for row in below if row.filled != self.filled]
        return [self.at(position) for position in positions], [_column(others, position) for position in positions]


def usual_width(rows: Sequence[FileRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(rows: Sequence[FileRow], options: ReadOptions, unit: str, expected: Collection[str]) -> FileRow | None:
    """`rows` are the first rows that are not empty. `expected` has the names that the target and the task know."""
    if options.header == 0 or not rows:
        return None
    if options.header is not None:
        if given := next((row for row in rows if row.line == options.header), None):
            return given
        raise InputError(Message("files.empty_header", unit=unit, line=options.header))
    known = set(map(folded, (*expected, *options.columns)))
    if named := _with_known_names(rows, known, unit):
        return named
    index = next(index for index, row in enumerate(rows) if not _is_title(row, rows[index + 1 :]))
    header, below = rows[index], rows[index + 1 :]
    if VALUE.fullmatch(header.filled[0]) and header.cells[0]:
        raise _no_header(header, options, unit)
    # A target file has no "header" option. An append checks its names against the source's names instead.
    if isinstance(options, TransferSource):
        alternative = _alternative_below(header, below, options.nulls)
        if not alternative and index and _may_be_header(rows[index - 1], header, below):
            alternative = rows[index - 1]
        alternative = alternative or _alternative_in_text(header, below)
        if alternative:
            first, second = sorted((header.line, alternative.line))
            raise InputError(Message("files.ambiguous_header", unit=unit, first=first, second=second))
        if not (_count_known(header, known) or _looks_like_names(header, below)):
            raise _no_header(header, options, unit)
    return header


def _no_header(row: FileRow, options: ReadOptions, unit: str) -> InputError:
    code = "files.header_like_data" if options.columns else "files.header_like_data_without_columns"
    return InputError(Message(code, unit=unit, line=row.line, cell=quote(row.filled[0])))


def _count_known(row: FileRow, known: Collection[str]) -> int:
    return len({folded(cell.lstrip("\ufeff")) for cell in row.filled}.intersection(known))


def _with_known_names(rows: Sequence[FileRow], known: Collection[str], unit: str) -> FileRow | None:
    """Returns the first row with the most known names, if most of its cells are known and only titles are above it."""
    index = max(range(len(rows)), key=lambda index: _count_known(rows[index], known))
    best, below = rows[index], rows[index + 1 :]
    if _count_known(best, known) * 2 <= len(best.filled) or len(best.filled) * 2 <= _filled_width(below):
        return None
    wide = [row for row in rows[:index] if len(row.filled) >= len(best.filled)]
    if len(wide) > _MAX_TITLES or any(_is_row_of(row, below) for row in wide):
        return None
    # One title may be as wide as the table. Several such lines just above the header may be sorted data rows.
    is_adjacent = bool(wide) and wide[-1].line + 1 == best.line
    plain = [row for row in wide if is_adjacent and not any(map(_LABEL.search, row.filled))]
    if len(plain) > 1 or any(not below or all(map(VALUE.fullmatch, row.filled)) for row in plain):
        raise InputError(Message("files.data_above_header", unit=unit, line=best.line, above=plain[0].line))
    return best


def _is_row_of(row: FileRow, table: Sequence[FileRow]) -> bool:
    """Whether the row has numbers or dates in exactly the same columns as the table."""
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


def _alternative_in_text(header: FileRow, below: Sequence[FileRow]) -> FileRow | None:
    """In a table of only text, returns a row near the top that looks at least as much like names as the header."""
    if words_above_values(*header.compared_with(below)):
        return None
    others = [row for row in below if row.filled != header.filled]
    for index, row in enumerate(others[:_MAX_TITLES]):
        rest = others[index + 1 :]
        names = likely_names(*row.compared_with(rest if len(rest) > 1 else ()))
        if rest and names * 2 >= len(row.cells) and names >= likely_names(*header.compared_with(rest)):
            return row
    return None


def _filled_width(rows: Sequence[FileRow]) -> int:
    width = usual_width(rows)
    return max((len(row.filled) for row in rows if len(row.cells) == width), default=0)


def _is_title(row: FileRow, below: Sequence[FileRow]) -> bool:
    width, usual, filled = usual_width(below), _filled_width(below), len(row.filled)
    if not below or (filled >= usual and not (row.filled[0].startswith("#") and len(row.cells) != width)):
        return False
    if not row.cells[0] and below[0].cells[0] and filled == usual - 1:
        return False  # A header whose first cell is empty, above a column of row labels.
    if filled * 2 <= usual or row.filled[0].startswith("#") or row.filled[0].endswith((":", "：")):
        return True
    if row.is_caption and _names_over_values(below, ()):
        return True
    is_separate = len(row.cells) != width or below[0].line > row.line + 1
    return (
        is_separate
        and any(each.is_words and len(each.filled) == usual for each in below[:_MAX_TITLES])
        and not below[-1].is_words
    )


def _names_over_values(rows: Sequence[FileRow], nulls: Collection[str]) -> FileRow | None:
    """Returns a full row of words near the top, below which a column has only numbers or dates."""
    usual = _filled_width(rows)
    for index, row in enumerate(rows[:_MAX_TITLES]):
        if not row.is_words or len(row.filled) < usual:
            continue
        if any(cell in nulls or MISSING.fullmatch(cell) for cell in row.filled):
            continue
        for position in range(len(row.cells)):
            above, below = _column(rows[:index], position), _column(rows[index + 1 :], position)
            if mostly_values(below) and not any(map(VALUE.fullmatch, above)):
                return row
    return None


def _column(rows: Sequence[FileRow], position: int) -> list[str]:
    return [cell for row in rows if (cell := row.at(position))]


def _alternative_below(header: FileRow, below: Sequence[FileRow], nulls: Collection[str]) -> FileRow | None:
    """Returns the row with the real names, if `header` is only a title as wide as the table."""
    others = [row for row in below if row.filled != header.filled]
    if alternative := _names_over_values(others, nulls):
        return alternative
    if len(others) < 2 or not others[0].is_words or len(others[0].filled) < _filled_width(others):
        return None
    first, second = others[:2]
    is_separate = below[0].line > header.line + 1 and second.line == first.line + 1
    is_short_caption = header.is_caption and len(header.filled) < len(first.filled) and header.cells[0]
    return first if is_separate or is_short_caption or not header.is_words else None


def _may_be_header(title: FileRow, header: FileRow, below: Sequence[FileRow]) -> bool:
    """Whether the title could also be a header, above values that contain the separator."""
    if title.filled[0].startswith("#") or title.is_caption or header.line > title.line + 1:
        return False
    if len(title.cells) == len(header.cells) > 2:
        return False
    return not (header.is_words and any(mostly_values(_column(below, at)) for at in range(len(header.cells))))


def looks_like_data(cells: Sequence[str], columns: Columns) -> bool:
    """Whether at least as many cells look like the numbers, dates or codes below them as look like column names."""
    periods = {cell for cell, column in zip(cells, columns, strict=True) if _is_period_name(cell, column)}
    alike = sum(
        _resembles(cell, column)
        for cell, column in zip(cells, columns, strict=True)
        if len(periods) < 2 or cell not in periods
    )
    return alike >= max(1, words_above_values(cells, columns))


def words_above_values(cells: Sequence[str], columns: Columns) -> int:
    """Counts the cells that cannot be values of their columns, such as "amount" or 2025 above amounts."""
    periods = sum(map(_is_period_name, cells, columns))
    return (periods if periods > 1 else 0) + sum(
        not (MISSING.fullmatch(cell) or _resembles(cell, column)) and _has_only_values(column, cell)
        for cell, column in zip(cells, columns, strict=True)
    )


def likely_names(cells: Sequence[str], columns: Columns) -> int:
    """For a table of only text: counts common column names, and cells whose letter case or alphabet differs."""
    if any(cell and cell in column for cell, column in zip(cells, columns, strict=True)):
        return sum(bool(_USUAL_NAME.fullmatch(cell)) for cell in cells)
    has_one_style = len({_style(cell) for cell in cells if cell}) == 1
    return sum(
        bool(_USUAL_NAME.fullmatch(cell) or (has_one_style and column and _style(cell) not in map(_style, column)))
        for cell, column in zip(cells, columns, strict=True)
        if not MISSING.fullmatch(cell)
    )


def mostly_values(column: Sequence[str]) -> bool:
    """Whether the first cell and most others are numbers or dates. A note or a total may end the column."""
    found = [bool(VALUE.fullmatch(cell)) for cell in column if not MISSING.fullmatch(cell)]
    return bool(found) and found[0] and sum(found) * 2 > len(found)


def _has_only_values(column: Sequence[str], cell: str) -> bool:
    if mostly_values(column):
        return True
    return len(column) > 1 and all(map(_NOT_A_WORD.fullmatch, column)) and not _NOT_A_WORD.fullmatch(cell)


def _is_period_name(cell: str, column: Sequence[str]) -> bool:
    return bool(_PERIOD.fullmatch(cell)) and sum(bool(_PERIOD.fullmatch(each)) for each in column) * 2 <= len(column)


def _resembles(cell: str, column: Sequence[str]) -> bool:
    if VALUE.fullmatch(cell):
        return True
    if not _NOT_A_WORD.fullmatch(cell):
        return False
    alike = [each for each in column if _NOT_A_WORD.fullmatch(each) and not VALUE.fullmatch(each)]
    has_their_length = len(cell) > 7 and {len(each) for each in alike} == {len(cell)}  # Such as a UUID.
    return has_their_length or _shape(cell) in map(_shape, alike)


def _shape(text: str) -> str:
    """Reduces a text to a pattern. A001 and XY12 have the same shape, and so do any two email addresses."""
    if mark := re.search(r"@|://", text):
        return mark[0]
    return re.sub(r"[\d.,]*\d", "9", re.sub(r"[^\W\d]+", "a", text))


def _style(text: str) -> tuple[bool, bool]:
    return text[0].islower(), text[0].isupper()
