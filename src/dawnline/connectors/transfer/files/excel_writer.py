"""Writes a workbook with one sheet. A number or date that a cell cannot hold exactly is written as text."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxWriterException

from dawnline.connectors.transfer.batches import RowBatch
from dawnline.connectors.transfer.files.output import FileOutput, output_texts
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import NUMBERS, ColumnType, TargetColumn
from dawnline.errors import InputError
from dawnline.messages import Message

MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_DAYS = ("1900-03-01", "9999-12-31")
"""Spreadsheets have no dates before 1900, and disagree on its first two months."""


class WorkbookOutput(FileOutput):
    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None:
        if len(columns) > _MAX_COLUMNS:
            raise InputError(Message("files.too_many_columns", limit=_MAX_COLUMNS))
        self._columns = columns
        self._scratch = TemporaryDirectory(prefix="dawnline-")
        self._workbook = Workbook(file, {"constant_memory": True, "tmpdir": self._scratch.name, "use_zip64": True})
        try:
            self._sheet = self._workbook.add_worksheet(target.sheet)
        except XlsxWriterException as error:
            self._scratch.cleanup()
            raise InputError(Message("files.bad_sheet_name", error=error)) from None
        self._formats = [self._workbook.add_format({"num_format": _number_format(each.type)}) for each in columns]
        self._row = 0
        for position, column in enumerate(columns):
            self._sheet.set_column(position, position, 26 if column.type.kind.startswith("timestamp") else 16)
            self._write_text(position, column.name)
        self._sheet.freeze_panes(1, 0)

    def find_dirty_rows(self, batch: RowBatch) -> dict[int, str]:
        faults: dict[int, str] = {}
        for column, texts in zip(self._columns, batch.columns, strict=True):
            for position in pc.indices_nonzero(pc.greater(pc.binary_length(texts), _MAX_CHARACTERS)).to_pylist():
                if len(texts[position].as_py().encode("utf-16-le")) > 2 * _MAX_CHARACTERS:
                    faults[position] = Message("files.cell_too_long", column=column.name, limit=_MAX_CHARACTERS)
        return faults

    def write(self, batch: RowBatch) -> None:
        if self._row + len(batch.lines) >= MAX_ROWS:
            raise InputError(Message("files.too_many_rows", limit=MAX_ROWS))
        columns = output_texts(batch, self._columns)
        for row in zip(*(texts.to_pylist() for texts in columns), strict=True):
            self._row += 1
            for position, text in enumerate(row):
                if text is not None:
                    self._write_cell(position, text)

    def finish(self) -> None:
        try:
            self._workbook.close()
        except XlsxWriterException as error:
            raise InputError(Message("files.workbook_not_written", error=error)) from None

    def close(self) -> None:
        self._sheet.row_data_fh.close()
        self._scratch.cleanup()

    def _write_cell(self, position: int, text: str) -> None:
        kind = self._columns[position].type.kind
        if kind == "boolean":
            self._sheet.write_boolean(self._row, position, text == "true")
        elif kind in NUMBERS and _fits_a_cell(Decimal(text)):
            self._sheet.write_number(self._row, position, float(text), self._formats[position])
        elif kind in ("date", "timestamp") and _DAYS[0] <= text[:10] <= _DAYS[1] and not text[23:].strip("0"):
            self._sheet.write_datetime(self._row, position, datetime.fromisoformat(text), self._formats[position])
        else:
            self._write_text(position, text)

    def _write_text(self, position: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would read this text as its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, position, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, position, text)


def _fits_a_cell(number: Decimal) -> bool:
    if not number.is_finite():
        return False
    digits = len(bytes(number.as_tuple().digits).rstrip(b"\0"))
    return digits <= _MAX_DIGITS and -300 < number.adjusted() < _MAX_DIGITS


def _number_format(kind: ColumnType) -> str:
    if kind.kind == "decimal" and 0 < (kind.scale or 0) <= _MAX_DIGITS:
        return f"0.{'0' * (kind.scale or 0)}"
    return {"integer": "0", "date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}.get(kind.kind, "General")
