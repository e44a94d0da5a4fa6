"""Stops a CSV file that would be read as one column because its separator is not one of the usual."""

import re
from collections.abc import Sequence

from dawnline.connectors.transfer.files.header_scoring import VALUE
from dawnline.errors import InputError

_MAY_SEPARATE = re.compile(r"""[^\w\s"'().\-/（）%@]|[\x1c-\x1f]""")


def refuse_other_separator(lines: Sequence[str], first_line: int) -> None:
    """`lines` are the header and the rows below it, each of which was read as one value."""
    if len(lines) < 2:
        return
    header = lines[0].strip(" ")
    marks = [mark for mark in _MAY_SEPARATE.findall(header[1:-1]) if all(mark in line for line in lines)]
    if not marks and not _is_split_by_spaces(lines):
        return
    mark = marks[0] if marks else " "
    spelt = mark if mark.isprintable() and mark != "\\" else rf"\x{ord(mark):02x}"
    remedy = f'add \'separator: "{spelt}"\' to "from"' if mark.isascii() else "replace it with a comma or a tab"
    raise InputError(
        f'its line {first_line} and the rows below it seem to have the separator "{spelt}"; {remedy}, or add a '
        '"separator" that no line has if it is one column'
    )


def _is_split_by_spaces(lines: Sequence[str]) -> bool:
    """Names of two words are common, so one column must also be numbers or dates."""
    header, *rows = (line.split() for line in lines)
    if len(header) < 2 or any(len(row) != len(header) for row in rows):
        return False
    is_one_value = all(VALUE.fullmatch(line) and ":" in line for line in lines[1:])  # A date and its time.
    return not is_one_value and any(all(map(VALUE.fullmatch, column)) for column in zip(*rows, strict=True))
