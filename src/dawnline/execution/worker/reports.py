"""Builds the part of a worker's report for each attempt, and sends reports to the servers."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.log_limit import log_limit
from dawnline.execution.attempts.log_reader import LogFile, read_page
from dawnline.model.jobs import LockWait, Result
from dawnline.model.worker_protocol import AttemptEnd, AttemptProgress, Instructions, LogPiece, WorkerReport
from dawnline.tls import client_context

_PREFIX = "/api/v1/worker"
_TOKEN_REFUSALS = (401, 403)


class ServerClient:
    """Uses one server until a request fails, and then the next.

    A refusal raises `InputError`, and a temporary failure raises `UnavailableError`.
    """

    def __init__(self, urls: Sequence[str], token: str, timeout: float) -> None:
        self._urls = [url.rstrip("/") for url in urls]
        self._current = 0
        self._has_been_answered = False
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._http = httpx.Client(headers=headers, timeout=timeout, verify=client_context(), trust_env=False)

    def report(self, report: WorkerReport) -> Instructions:
        answer = self._request("POST", "/reports", report.model_dump_json().encode())
        try:
            return Instructions.model_validate_json(answer)
        except ValidationError:
            raise UnavailableError("the answer is not that of a Dawnline server of this version") from None

    def file(self, attempt: int, digest: str) -> bytes:
        return self._request("GET", f"/attempts/{attempt}/files/{digest}")

    def _request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        url = self._urls[self._current]
        try:
            response = self._http.request(method, f"{url}{_PREFIX}{path}", content=body)
        except httpx.HTTPError as error:
            problem = f"no answer from {url}: {error}"
        else:
            if response.is_success:
                self._has_been_answered = True
                return response.content
            cause = _cause(response)
            # After the first answer, a misconfigured server is no reason to kill the worker's tasks.
            is_wrong = response.status_code == 400 and not self._has_been_answered
            if cause and (is_wrong or response.status_code in _TOKEN_REFUSALS):
                raise InputError(cause)
            problem = cause or f"{url} answered with HTTP status {response.status_code}"
        self._current = (self._current + 1) % len(self._urls)
        raise UnavailableError(problem)


def _cause(response: httpx.Response) -> str | None:
    """Returns None for a proxy's error page, which is not a refusal by the server."""
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return None


@dataclass
class TrackedAttempt:
    """What is left to report about one attempt: the rest of its log, and then its result."""

    log: Path
    sent: int = 0
    is_killed: bool = False
    is_abandoned: bool = False
    """The servers no longer want the attempt's log or result."""
    has_backlog: bool = False
    wait: LockWait | None = None
    reported: float = 0
    """When the attempt was last included in a report."""
    result: Result | None = None
    _final_size: int = 0
    """The log's size when the attempt ended. A background process may keep writing for ever."""

    def end(self, result: Result) -> None:
        self.result, self._final_size = result, read_page(self.log, 0, 0).size

    def postponed(self) -> AttemptProgress:
        self.has_backlog = self.result is not None
        return AttemptProgress()

    def progress(self, limit: int) -> AttemptProgress:
        """Includes up to `limit` bytes of the log."""
        self.reported = time.monotonic()
        piece, self.has_backlog = None, False
        with suppress(FileNotFoundError), self.log.open("rb") as file:
            log = LogFile(file.fileno())
            size = 0 if self.is_abandoned else self._final_size if self.result else log.size
            if size > self.sent:
                start, data = log.read(self.sent, min(size - self.sent, limit))
                piece = LogPiece.model_construct(offset=start, data=data)
                # Past the head there is no hurry, because most of a fast-growing log would be dropped again.
                is_kept = self.result is not None or start < log_limit() // 2
                self.has_backlog = bool(data) and start + len(data) < size and is_kept
        return AttemptProgress(log=piece, end=None if self.has_backlog else self._end(), wait=self.wait)

    def _end(self) -> AttemptEnd | None:
        if self.result is None:
            return None
        fields: dict[str, Any] = dict(self.result)
        for name in ("message", "error_output"):  # They may quote a path that is not valid UTF-8.
            fields[name] = fields.get(name, "").encode(errors="replace").decode()
        return AttemptEnd(ago=max(time.time() - fields.pop("ended"), 0), **fields)
