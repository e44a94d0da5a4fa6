"""The base class of the file writers, the writers of CSV and JSON Lines, and the atomic replacement of a file."""

import codecs
import fcntl
import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.file_lock import POLL_SECONDS
from dawnline.connectors.base.locks import waiting
from dawnline.connectors.base.stage import Stage
from dawnline.connectors.transfer.batches import Array, RowBatch, as_bytes, holds, joined
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import NUMBERS, TEXT, ColumnType, TargetColumn
from dawnline.connectors.transfer.values.conversion import matches, with_full_offsets
from dawnline.errors import InputError
from dawnline.messages import Message


class FileOutput(ABC):
    @staticmethod
    def stored_type(kind: ColumnType) -> ColumnType:
        """Returns the type in which this format stores values of type `kind`."""
        return TEXT if kind.kind in ("text", "other") else replace(kind, native="", has_infinity=True)

    @abstractmethod
    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None: ...

    def find_dirty_rows(self, batch: RowBatch) -> dict[int, str]:
        """Returns the reason for each row that the format cannot store, by the row's position."""
        return {}

    @abstractmethod
    def write(self, batch: RowBatch) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Called after the last batch of a successful load."""

    def close(self) -> None:  # noqa: B027
        """Called after `finish`, or after a failure."""


def output_texts(batch: RowBatch, columns: Sequence[TargetColumn]) -> list[Array]:
    pairs = zip(batch.columns, columns, strict=True)
    return [with_full_offsets(texts) if each.type.kind == "timestamptz" else texts for texts, each in pairs]


@contextmanager
def replacing(path: Path, stage: Stage) -> Iterator[BinaryIO]:
    """Yields a hidden file beside `path`, which replaces it on success. Only one writer of a path runs at a time."""
    if path.exists() and not path.is_file():
        raise InputError(Message("files.not_a_file", path=path))
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name is fixed, so the next load reuses a file that a crash has left behind.
    draft = path.with_name(f".dawnline-{sha256(os.fsencode(path.name)).hexdigest()[:16]}.tmp")
    with waiting(stage.log):
        while (file := _try_lock(draft)) is None:
            if stage.stop.wait(POLL_SECONDS):
                raise StoppedError
    with file:
        try:
            file.truncate(0)
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if stage.stop.is_set():
                raise StoppedError
            with stage.renaming(draft, path):
                draft.replace(path)
        except BaseException:
            draft.unlink()
            raise


def _try_lock(path: Path) -> BinaryIO | None:
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b")
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The previous holder of the lock may have renamed the file after this process opened it.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None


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
