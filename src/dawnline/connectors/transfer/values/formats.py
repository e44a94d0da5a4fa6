"""Describes how a source writes its values, and the two errors that parsing a value can raise."""

from collections.abc import Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from dawnline.connectors.transfer.plan import DateOrder, DecimalMark

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-"), 0x2019: ord("'")}


class ValueDoesNotFitError(Exception):
    """The column cannot hold the value unchanged. The message continues a sentence whose subject is the value."""


class AmbiguousError(ValueDoesNotFitError):
    """The value has two meanings. This is a problem of the whole file, not of one row, so it stops the load."""


@dataclass(frozen=True, slots=True)
class ValueFormat:
    zone: ZoneInfo
    """The zone of a time that has no offset."""
    note: Callable[[str], None]
    """Logs a note about how values were read. Each note is logged only once."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    separator: str = ""
    blank_is_null: bool = False
    is_guess: bool = False
    """The type is being inferred, so a value that could be meant as text does not fit."""
    keeps_codes: bool = False
    """The column's type may have been inferred from earlier rows, so a code such as 007 is not read as a number."""


def plain(text: str) -> str:
    """Trims a text and converts full-width characters to ASCII. NFKC would also turn 10² into 102."""
    return text.strip() if text.isascii() else text.translate(_PLAIN).strip()
