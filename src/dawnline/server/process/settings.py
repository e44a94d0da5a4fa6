"""The settings of a server or worker, from the environment, and the setup of its own log on standard error."""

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
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from dawnline.errors import InputError
from dawnline.execution.attempts.log_limit import DEFAULT_LIMIT_MB
from dawnline.model.definitions.retention import Retention, parse_age
from dawnline.model.fields import AnyCase

_PREFIX = "DAWNLINE_"

Age = Annotated[float, BeforeValidator(lambda given: parse_age(given) if isinstance(given, str) else given)]
FILE_BYTES = 8 * 2**20

_MAX_WAITING_LINES = 20_000
_FLUSH_SECONDS = 2
_STANDARD_ERROR = 2
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    workers: int = Field(default=8, ge=1, le=4096)
    """How many tasks run at once on this machine."""
    log_limit_mb: int = Field(default=DEFAULT_LIMIT_MB, ge=1, le=1024)
    """The size limit of an attempt's log. A longer log keeps its head and tail."""
    min_free_mb: int | None = Field(default=None, ge=0)
    """With less free space on the home's disk, no new work starts."""
    keep_logs: Age = Retention().logs
    keep_history: Age = Retention().history
    keep_audit: Age = Retention().audit
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    log_level: Annotated[Literal["info", "warning", "error"], AnyCase] = "info"
    env: str | None = None
    """Which of a space's `environments` applies here."""
    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#@]+$", max_length=300)
    """The URL at which users reach the server, for the links in alerts."""
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)

    @property
    def retention(self) -> Retention:
        return Retention(self.keep_logs, self.keep_history, self.keep_audit)


def read_settings() -> ServerSettings:
    try:
        return ServerSettings()
    except ValidationError as error:
        lines = (
            f'{_PREFIX}{str(each["loc"][0]).upper()} is "{each["input"]}": {each["msg"]}' for each in error.errors()
        )
        raise InputError("\n".join(lines).replace("Value error, ", "")) from None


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
        self._thread.join(_FLUSH_SECONDS)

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
            time.sleep(0.01)  # Lines are then written in batches, so the engine waits less often for the GIL.


def _rotate(file: Path) -> None:
    """Empties the file in place, because runners that outlive this process also append to it."""
    if file.stat().st_size > FILE_BYTES:
        try:
            shutil.copyfile(file, f"{file}.1")
        finally:
            os.truncate(file, 0)


@contextmanager
def keeping_log(settings: ServerSettings, file: Path | None = None) -> Iterator[None]:
    """Also limits the size of `file`, where runners and a background engine write their standard error."""
    writer = _Writer(file)
    is_json = settings.log_format == "json"
    writer.setFormatter(_JsonLines() if is_json else logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger().addHandler(writer)
    # Libraries stay at WARNING, because at lower levels they log addresses, which may hold secrets.
    logging.getLogger("dawnline").setLevel(settings.log_level.upper())
    try:
        yield
    finally:
        logging.getLogger().removeHandler(writer)
        writer.finish()
