"""The API's client. It uses `http.client`, because importing httpx would double the time of a command."""

import json
import select
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urlsplit

from dawnline.errors import ConflictError, InputError, NotFoundError, UnauthenticatedError, UnavailableError

_PREFIX = "/api/v1"
_CONNECT_SECONDS = 10
_PROBE_SECONDS = 3
_TRIES = 5
_PAGE = 1000
_REFUSALS = {401: UnauthenticatedError, 404: NotFoundError, 409: ConflictError}


class Endpoint(NamedTuple):
    url: str
    token: str
    has_alternatives: bool = False


class ServerLocator(Protocol):
    def locate(self, failures: int, /) -> Endpoint:
        """Finds the server. If there are several servers, each failure selects the next one."""


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes


class ApiClient:
    def __init__(self, locator: ServerLocator) -> None:
        self._locator = locator
        self._failures = 0

    def get(self, path: str, **query: object) -> Any:
        return _parse(self.request("GET", path, query))

    def post(self, path: str, body: Mapping[str, object] | None = None, *, repeatable: bool = True) -> Any:
        given = body and {key: value for key, value in body.items() if value is not None}
        return _parse(self.request("POST", path, {}, json.dumps(given).encode(), repeatable=repeatable))

    def every(self, path: str, limit: int = _PAGE, /, **query: object) -> Iterator[Any]:
        """The items of all pages."""
        after = query.pop("after", None)
        while True:
            page = self.get(path, **query, after=after, limit=limit)
            yield from page["items"]
            if (after := page["next"]) is None:
                return

    def request(
        self, method: str, path: str, query: Mapping[str, object], body: bytes | None = None, *, repeatable: bool = True
    ) -> Reply:
        """Retries while the server restarts. A request that is not `repeatable` is retried only if it never arrived."""
        given = {name: value for name, value in query.items() if value is not None}
        target = f"{_PREFIX}{path}?{urlencode(given, doseq=True)}"
        for attempt in range(_TRIES):
            time.sleep(0.2 * attempt)
            endpoint = self._locator.locate(self._failures)
            try:
                reply = _exchange(endpoint, method, target, body)
            except (OSError, HTTPException) as error:
                problem = f"no answer from {endpoint.url}: {error}"
                self._failures += 1
                if not repeatable and not isinstance(error, ConnectionRefusedError):
                    break
                continue
            if reply.status < 300:
                return reply
            problem = _message(reply, endpoint)
            if reply.status < 500:
                raise _REFUSALS.get(reply.status, InputError)(problem)
            if reply.status != 503 or not repeatable:
                break
            self._failures += 1
        raise UnavailableError(problem)


def _exchange(endpoint: Endpoint, method: str, target: str, body: bytes | None) -> Reply:
    connection, root = _connection(endpoint, _CONNECT_SECONDS)
    headers = {"Authorization": f"Bearer {endpoint.token}", "Content-Type": "application/json"}
    try:
        connection.connect()
        connection.sock.settimeout(None)  # A query or a large plan has no time limit.
        connection.request(method, root + target, body, headers)
        while endpoint.has_alternatives and not select.select([connection.sock], [], [], _PROBE_SECONDS)[0]:
            _probe(endpoint)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def _connection(endpoint: Endpoint, timeout: float) -> tuple[HTTPConnection, str]:
    """Returns a connection, and the path prefix of the server's URL."""
    url = urlsplit(endpoint.url)
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    return kind(url.netloc, timeout=timeout), url.path.rstrip("/")


def _probe(endpoint: Endpoint) -> None:
    """Raises if the server hangs. A server that is only busy with a long request still answers this."""
    connection, root = _connection(endpoint, _PROBE_SECONDS)
    with closing(connection):
        connection.request("GET", f"{root}/healthz")
        connection.getresponse()


def _parse(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except ValueError:
        raise UnavailableError("the answer is not JSON; check that --server names a Dawnline server") from None


def _message(reply: Reply, endpoint: Endpoint) -> str:
    try:
        return str(json.loads(reply.body)["error"])
    except (ValueError, KeyError, TypeError):
        return f"{endpoint.url} answered with HTTP status {reply.status}; see the server's log"
