"""What a format needs in order to be written, and the file that appears whole or not at all."""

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
from dawnline.connectors.transfer.batches import RowBatch
from dawnline.connectors.transfer.plan import TransferEnd
from dawnline.connectors.transfer.types import TEXT, ColumnType, TargetColumn
from dawnline.errors import InputError


class FileOutput(ABC):
    @staticmethod
    def holding(kind: ColumnType) -> ColumnType:
        """The type in which this format keeps values of that one."""
        return TEXT if kind.kind in ("text", "other") else replace(kind, native="", has_infinity=True)

    @abstractmethod
    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None: ...

    def vet(self, batch: RowBatch) -> dict[int, str]:
        """Why it cannot hold some rows, by their position."""
        return {}

    @abstractmethod
    def write(self, batch: RowBatch) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """After the last batch of a load that succeeds."""

    def close(self) -> None:  # noqa: B027
        """After that, or after a failure."""


@contextmanager
def replacing(path: Path, stage: Stage) -> Iterator[BinaryIO]:
    """A hidden file beside the path, which takes its place if all goes well. Writers of one path take turns."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Always the same name, so the next load reuses what a crash has left.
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
        # Whoever had it may have renamed it since it was opened.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None
