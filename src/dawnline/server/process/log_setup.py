"""The log of a server or a worker itself: text or JSON lines on standard error."""

import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from queue import SimpleQueue

from dawnline.server.process.settings import ServerSettings

FILE_BYTES = 8 * 2**20

_MAX_WAITING_LINES = 20_000
_PARTING_SECONDS = 2
_STANDARD_ERROR = 2
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _NOT_FIELDS},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, ensure_ascii=False, default=str)


class _Writer(logging.Handler):
    """Writes on a thread of its own, so that a pipe which nobody reads cannot stop the engine."""

    def __init__(self, file: Path | None) -> None:
        super().__init__()
        self._file = file
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._lines.qsize() < _MAX_WAITING_LINES:
                self._lines.put(self.format(record) + "\n")
        except Exception:
            self.handleError(record)

    def finish(self) -> None:
        self._lines.put(None)
        self._thread.join(_PARTING_SECONDS)

    def _write(self) -> None:
        while True:
            lines = [self._lines.get()]
            lines += (self._lines.get() for _ in range(self._lines.qsize()))
            data = "".join(filter(None, lines)).encode(errors="backslashreplace")
            with suppress(OSError):
                if self._file:
                    _rotate(self._file)
            with suppress(OSError):
                while data:
                    data = data[os.write(_STANDARD_ERROR, data) :]
            if None in lines:
                return
            time.sleep(0.01)  # Lines then come in batches, and take the interpreter from the engine less often.


def _rotate(file: Path) -> None:
    """It is emptied in place, since runners that outlive this process append to it too."""
    if file.stat().st_size > FILE_BYTES:
        try:
            shutil.copyfile(file, f"{file}.1")
        finally:
            os.truncate(file, 0)


@contextmanager
def keeping_log(settings: ServerSettings, file: Path | None = None) -> Iterator[None]:
    """`file` is kept within bounds. It is where runners write, and a background engine's standard error."""
    writer = _Writer(file)
    is_json = settings.log_format == "json"
    writer.setFormatter(_JsonLines() if is_json else logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger().addHandler(writer)
    # Libraries stay at WARNING: below that they quote addresses, which may hold keys.
    logging.getLogger("dawnline").setLevel(settings.log_level.upper())
    try:
        yield
    finally:
        logging.getLogger().removeHandler(writer)
        writer.finish()
