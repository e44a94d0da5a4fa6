"""Converts values to and from bit columns. MySQL writes bits as numbers, and other databases as binary digits."""

import re

from dawnline.connectors.transfer.batches import SourceColumn
from dawnline.connectors.transfer.types import NUMBERS, ColumnType
from dawnline.connectors.transfer.values.formats import ValueDoesNotFitError
from dawnline.messages import Message

_BINARY_DIGITS = re.compile(r"[01]+")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,1000})(?:\.0*)?")


def needs_conversion(source: ColumnType, target: ColumnType) -> bool:
    return target.is_bits or (source.is_bits and target.kind in (*NUMBERS, "binary"))


def convert(text: str, field: SourceColumn, target: ColumnType) -> str:
    """Returns the same bits in the target's form: binary digits, a decimal number or bytes."""
    digits = _binary_digits(text, field, target)
    if digits is None:
        return text
    if target.kind == "other":
        if field.type.kind in ("other", "text") and not field.has_point:
            return digits
        # A number has no length of its own, so it takes the column's.
        digits = digits.lstrip("0").zfill(min(len(digits), target.size or len(digits)))
        return digits if "varying" in target.native else digits.zfill(target.size or 0)
    if not digits or len(digits) > 4096:
        raise ValueDoesNotFitError(Message("files.value_out_of_range", type=target))
    number = int(digits, 2)
    return rf"\x{number.to_bytes((len(digits) + 7) // 8).hex()}" if target.kind == "binary" else str(number)


def _binary_digits(text: str, field: SourceColumn, target: ColumnType) -> str | None:
    """Returns None for a text that the target type's own parser should read."""
    source = field.type
    if source.is_bits and source.kind == "other":
        return text
    if source.kind == "boolean":
        return {"true": "1", "false": "0"}.get(text)
    if source.kind == "binary":
        return "".join(f"{byte:08b}" for byte in bytes.fromhex(text[2:]))
    if source.kind in NUMBERS or field.has_point:
        if not (whole := _WHOLE_NUMBER.fullmatch(text)):
            raise ValueDoesNotFitError(Message("files.value_out_of_range", type=target))
        return f"{int(whole[1]):b}".zfill((source.size or 0) if source.is_bits else 0)
    # A decimal number that fits BIT(n) has no leading zero, and fewer than n digits.
    is_binary = _BINARY_DIGITS.fullmatch(text) and (text.startswith("0") or len(text) == target.size)
    return text if is_binary else None
