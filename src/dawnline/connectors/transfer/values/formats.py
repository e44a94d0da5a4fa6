"""What is known of how a source spells its values, and the two ways in which a value can fail to be read."""

from collections.abc import Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from dawnline.connectors.transfer.plan import DateOrder, DecimalMark

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-"), 0x2019: ord("'")}


class ValueDoesNotFitError(Exception):
    """The column cannot hold the value as it is. The message goes on from the value."""


class AmbiguousError(ValueDoesNotFitError):
    """The value has two meanings. That is the file's fault, not the row's, so it stops the load."""


@dataclass(frozen=True, slots=True)
class ValueFormat:
    zone: ZoneInfo
    """That of a time that names none."""
    note: Callable[[str], None]
    """Says in the log, once, how something was read."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    separator: str = ""
    blank_is_null: bool = False
    is_guess: bool = False
    """No column has the type yet, so only what can hardly be meant as text is taken for it."""
    keeps_codes: bool = False
    """The column's type may have been guessed from earlier rows, so a code such as 007 is not taken for a number."""


def plain(text: str) -> str:
    """Trimmed, and without the full-width forms of a Chinese keyboard. NFKC would also make 102 of 10²."""
    return text.strip() if text.isascii() else text.translate(_PLAIN).strip()
