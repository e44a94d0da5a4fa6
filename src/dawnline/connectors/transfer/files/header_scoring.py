"""Compares the cells of a row with the columns below them, to tell names from data."""

import re
from collections.abc import Sequence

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


def looks_like_data(cells: Sequence[str], columns: Columns) -> bool:
    """Whether at least as many cells resemble the numbers, dates or codes below them as are words above such values."""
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
    """For a table of only text: counts the usual names of columns, and the cells in another case or script."""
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
