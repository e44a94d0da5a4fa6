"""The base class of the file writers, and the atomic replacement of a file."""

import fcntl
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.file_lock import POLL_SECONDS
from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.stage import Stage
from dawnline.connectors.transfer.batches import Array, RowBatch
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import TEXT, ColumnType, TargetColumn
from dawnline.connectors.transfer.values.conversion import with_full_offsets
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
    with _locked(draft, stage) as file:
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


@contextmanager
def _locked(path: Path, stage: Stage) -> Iterator[BinaryIO]:
    with waiting(stage.log):
        while (file := _try_lock(path)) is None:
            if stage.stop.wait(POLL_SECONDS):
                raise StoppedError
    with file:
        yield file


def _try_lock(path: Path) -> BinaryIO | None:
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b")
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The previous owner of the lock may have renamed the file after we opened it.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None
