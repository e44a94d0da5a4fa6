"""A worker's way to the servers. It stays with one until that fails, and then tries the next."""

from collections.abc import Sequence

import httpx
from pydantic import ValidationError

from dawnline.errors import InputError, UnavailableError
from dawnline.model.worker_protocol import Instructions, WorkerReport
from dawnline.tls import client_context

_PREFIX = "/api/v1/worker"
_OF_THE_TOKEN = (401, 403)


class ServerClient:
    """A refusal is an `InputError`. All that may pass is an `UnavailableError`."""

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
            # Once it is working, a server that was restarted wrongly is no reason to kill its tasks.
            is_wrong = response.status_code == 400 and not self._has_been_answered
            if cause and (is_wrong or response.status_code in _OF_THE_TOKEN):
                raise InputError(cause)
            problem = cause or f"{url} answered with HTTP status {response.status_code}"
        self._current = (self._current + 1) % len(self._urls)
        raise UnavailableError(problem)


def _cause(response: httpx.Response) -> str | None:
    """None for a proxy's page, which is no refusal by the server."""
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return None
