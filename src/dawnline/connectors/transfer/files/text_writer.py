"""Writes CSV and JSON Lines."""

import codecs
import json
import os
from abc import abstractmethod
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, RowBatch, as_bytes, holds, joined
from dawnline.connectors.transfer.files.output import FileOutput, output_texts
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import NUMBERS, ColumnType, TargetColumn
from dawnline.connectors.transfer.values.conversion import matches
from dawnline.messages import Message


class _TextOutput(FileOutput):
    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None:
        """If the file already has rows, its position must be at the end."""
        self._file = file
        self._columns = columns
        self._encoding = codecs.lookup(target.encoding or "utf-8").name
        self._encoder = codecs.getincrementalencoder(self._encoding)()
        self.is_new = file.tell() == 0
        if not self.is_new:
            self._encoder.encode("")  # Discard the byte order mark, if the encoding has one.
            line_end = self._encoder.encode("\n")
            file.seek(-len(line_end), os.SEEK_END)
            if file.read() != line_end:
                file.write(line_end)

    def find_dirty_rows(self, batch: RowBatch) -> dict[int, str]:
        faults: dict[int, str] = {}
        for column, texts in zip(self._columns, batch.columns, strict=True):
            if not self._can_encode(str(as_bytes(texts), "utf-8")):
                for position, text in enumerate(texts.to_pylist()):
                    if text and not self._can_encode(text):
                        faults[position] = Message("files.cannot_encode", column=column.name, encoding=self._encoding)
        return faults

    def write(self, batch: RowBatch) -> None:
        self._put(self._lines(output_texts(batch, self._columns)))

    @abstractmethod
    def _lines(self, columns: list[Array]) -> Array: ...

    def _put(self, lines: Array) -> None:
        self._file.write(self._encoder.encode(str(as_bytes(lines), "utf-8")))

    def _can_encode(self, text: str) -> bool:
        try:
            text.encode(self._encoding)
        except UnicodeError:
            return False
        return True


class CsvOutput(_TextOutput):
    """Writes NULL as an empty field, and an empty text as ""."""

    @staticmethod
    def stored_type(kind: ColumnType) -> ColumnType:
        return FileOutput.stored_type(kind) if kind.kind == "timestamptz" else ColumnType("text")

    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None:
        super().__init__(file, columns, target)
        self._separator = target.separator or ("\t" if (target.file or "").lower().endswith(".tsv") else ",")
        if self.is_new and columns:
            self._put(self._lines([pa.array([column.name]) for column in columns]))

    def _lines(self, columns: list[Array]) -> Array:
        return joined([self._quoted(texts) for texts in columns], self._separator, "\n")

    def _quoted(self, texts: Array) -> Array:
        # Quote the other common separators too, so that no reader mistakes one of them for this file's separator.
        needs_quotes = pc.match_substring_regex(texts, rf'^$|^\s|["\r\n\t,;|\x{ord(self._separator):02x}]')
        if not needs_quotes.true_count:
            return texts
        return pc.if_else(needs_quotes, _in_quotes(pc.replace_substring(texts, '"', '""')), texts)


class JsonLinesOutput(_TextOutput):
    def _lines(self, columns: list[Array]) -> Array:
        members = []
        for position, (texts, column) in enumerate(zip(columns, self._columns, strict=True)):
            name = f"{'' if position else '{'}{json.dumps(column.name, ensure_ascii=False)}:"
            members.append(pc.binary_join_element_wise(name, _json(texts, column.type).fill_null("null"), ""))
        return joined(members, ",", "}\n")


def _json(texts: Array, kind: ColumnType) -> Array:
    if kind.kind == "boolean":
        return texts
    if kind.kind in NUMBERS:
        return pc.if_else(matches(texts, r"-?\d.*"), texts, _in_quotes(texts))  # JSON has no NaN.
    if kind.kind == "json":
        return pc.replace_substring_regex(texts, r"[\r\n]", " ")
    if not holds(texts, '"\\' + "".join(map(chr, range(32)))):
        return _in_quotes(texts)
    escaped = [None if text is None else json.dumps(text, ensure_ascii=False) for text in texts.to_pylist()]
    return pa.array(escaped, pa.string())


def _in_quotes(texts: Array) -> Array:
    return pc.binary_join_element_wise('"', texts, '"', "")
