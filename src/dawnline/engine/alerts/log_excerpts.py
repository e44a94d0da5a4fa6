"""Reads the last lines of an attempt's log, and masks the secrets in them."""

import os
import re
from collections.abc import Iterable

from sqlalchemy import Connection

from dawnline.engine.alerts.delivery.alert_text import cut, one_line
from dawnline.execution.attempts.log_reader import page_of, read_page
from dawnline.home import Home
from dawnline.store.queries.reads import AnyRow
from dawnline.store.scheduler import worker_logs

_LINES = 15
_LINE_BYTES = 400
_READ_BYTES = 2**14
_SHORTEST_SECRET = 4
_MASK = "***"
_WORDS = "password|passwd|pwd|secret|token|credential|api_?key|access_?key|private_?key"
_SECRET_VARIABLE = re.compile(rf"{_WORDS}|_KEY$|^DAWNLINE_.*(DATABASE|BROKER)_URL$", re.IGNORECASE)
_SHAPES = [
    re.compile(r"(://[^\s:/@]{0,200}:)[^\s@]{1,500}(?=@)"),
    re.compile(r"(\b(?:bearer|authorization: *basic) +)[\w.~+/=-]{8,}", re.IGNORECASE),
    re.compile(rf"""((?:{_WORDS})["']? ?[:=] ?)(?:"[^"\n]*"|'[^'\n]*'|[^\s&,;]+)""", re.IGNORECASE),
]


class Masker:
    """Masks the given values, the server's secret environment variables, and text that looks like a secret."""

    def __init__(self, values: Iterable[str]) -> None:
        names = {name for name in os.environ if _SECRET_VARIABLE.search(name)} - {"PWD", "OLDPWD"}
        inherited = (os.environ[name] for name in names)
        # Mask by line: an excerpt may begin in the middle of a multi-line key.
        lines = {line.strip() for value in (*values, *inherited) for line in value.splitlines()}
        self._values = sorted((line for line in lines if len(line) >= _SHORTEST_SECRET), key=len, reverse=True)

    def line(self, text: str) -> str:
        """Masks a line and then shortens it. The other order could leave half of a secret."""
        for value in self._values:
            text = text.replace(value, _MASK)
        text = one_line(text)
        for shape in _SHAPES:
            text = shape.sub(rf"\1{_MASK}", text)
        return cut(text, _LINE_BYTES)


def last_lines(home: Home, connection: Connection, attempt: AnyRow, masker: Masker) -> list[str]:
    if attempt.queue:
        page = page_of(worker_logs.StoredLog(connection, attempt.id), -_READ_BYTES, _READ_BYTES)
    else:
        page = read_page(home.log(attempt.id), -_READ_BYTES, _READ_BYTES)
    lines = re.split("[\r\n]", page.data.decode(errors="replace"))
    whole = lines[1:] if page.offset else lines  # The first may begin within a secret.
    return [masker.line(line) for line in [line for line in whole if line.strip()][-_LINES:]]
