"""The routines of `http` tasks."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import httpx

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.stage import Done, Stage
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.tls import client_context

MAX_ANSWER_BYTES = 16 * 2**20

_CONNECT_SECONDS = 30
_POLL_SECONDS = 60
_STOP_SECONDS = 0.05
_CHARACTERS_LOGGED = 2000
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)


class _NoAnswerError(InputError):
    pass


class _NoValueError(InputError):
    pass


class _Answer(NamedTuple):
    status: int
    text: str

    def at(self, path: str) -> str:
        """Returns the value at a dotted path in the JSON, as text. Numbers keep their digits."""
        try:
            value = json.loads(self.text, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            raise InputError(Message("tasks.http_not_json", path=path, answer=quote(self.text))) from None
        for step in path.split("."):
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            elif not isinstance(value, dict) or (value := value.get(step)) is None:
                raise _NoValueError(Message("tasks.http_no_value", path=path, answer=quote(self.text)))
        text = json.dumps(value) if isinstance(value, bool) else value
        if not isinstance(text, str) or len(text.encode(errors="replace")) > MAX_OUTPUT_BYTES:
            raise InputError(Message("tasks.http_not_one_value", path=path, size=MAX_OUTPUT_BYTES // 1024))
        return text


def preload() -> None:
    """Loads what a request needs later. A `run_as` process calls this while it can still read Python's files."""
    for name in ("httpcore", "h11", "anyio._backends._asyncio", "anyio.streams.tls"):
        with suppress(ImportError):
            import_module(name)
    client_context()  # Some Python builds keep their trusted certificates in their own folder.


def call(arguments: Mapping[str, Any], stage: Stage) -> Done:
    answer = _send(arguments["method"], arguments["body"], arguments, stage)
    if answer.status not in (arguments["status"] or range(200, 300)):
        raise InputError(Message("tasks.http_status", status=answer.status, answer=quote(answer.text)))
    for path, values in arguments["expect"].items():
        if (found := answer.at(path)) not in values:
            raise InputError(Message("tasks.http_unexpected", path=path, found=quote(found), expected=values))
    taken = {name: answer.at(path) for name, path in arguments["take"].items()}
    if arguments["polls"]:
        return Done(not_yet="the job has been submitted", memo=json.dumps(taken))
    return Done({name: taken[name] for name in arguments["outputs"]})


def poll(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """Polls once. A short outage of the service does not fail the task, because the job may still be running."""
    poll_state = json.dumps(arguments["taken"])
    polled, called = (_origin(_base(arguments, stage) + arguments[key]) for key in ("url", "origin"))
    if polled != called:  # The other host would get the secret headers.
        raise InputError(Message("tasks.http_other_origin", polled=polled, called=called))
    try:
        answer = _send("GET", None, arguments, stage, _POLL_SECONDS)
    except _NoAnswerError as error:
        return Done(not_yet=str(error), memo=poll_state)
    if answer.status in _TEMPORARY_STATUSES:
        return Done(not_yet=f"the service answered with status {answer.status}", memo=poll_state)
    if answer.status >= 300:
        raise InputError(Message("tasks.http_poll_status", status=answer.status, answer=quote(answer.text)))
    try:
        state = answer.at(arguments["field"])
    except _NoValueError as error:  # Many services give no state until the job ends.
        return Done(not_yet=str(error), memo=poll_state)
    if state.casefold() in map(str.casefold, arguments["failure"]):
        raise InputError(Message("tasks.http_job_failed", state=quote(state)))
    if state.casefold() not in map(str.casefold, arguments["success"]):
        return Done(not_yet=f"the job is {quote(state)}", memo=poll_state)
    taken = arguments["taken"] | {name: answer.at(path) for name, path in arguments["take"].items()}
    return Done({name: taken[name] for name in arguments["outputs"]})


def _base(arguments: Mapping[str, Any], stage: Stage) -> str:
    return stage.secret(arguments["base_env"]).strip().rstrip("/") if arguments["base_env"] else ""


def _origin(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise InputError(Message("tasks.http_invalid_url", error=error)) from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(Message("tasks.http_not_a_url", url=quote(text)))
    return f"{url.scheme}://{url.netloc.decode()}"


def _send(
    method: str, body: str | None, arguments: Mapping[str, Any], stage: Stage, timeout: float | None = None
) -> _Answer:
    url = _base(arguments, stage) + arguments["url"]
    headers = arguments["headers"] | {
        name: stage.secret(each).strip() for name, each in arguments["headers_env"].items()
    }
    stage.log(f"{method} {_origin(url)}{httpx.URL(url).path}")  # A query string may hold a secret.
    if broken := [name for name, value in headers.items() if not value.isprintable()]:
        raise InputError(Message("tasks.http_broken_header", name=broken[0]))
    encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
    request = httpx.Request(method, url, headers=encoded, content=body)
    try:
        answer = asyncio.run(asyncio.wait_for(_until_stopped(request, stage), timeout))
    except (httpx.HTTPError, TimeoutError) as error:
        reason = str(error) or type(error).__name__
        raise _NoAnswerError(Message("tasks.http_no_answer", origin=_origin(url), error=reason)) from None
    stage.log(f"Status {answer.status}: {answer.text[:_CHARACTERS_LOGGED]}")
    return answer


async def _until_stopped(request: httpx.Request, stage: Stage) -> _Answer:
    exchange = asyncio.ensure_future(_exchange(request))
    while not exchange.done():
        if stage.stop.is_set():
            raise StoppedError
        await asyncio.wait([exchange], timeout=_STOP_SECONDS)
    return exchange.result()


async def _exchange(request: httpx.Request) -> _Answer:
    request.extensions["timeout"] = httpx.Timeout(None, connect=_CONNECT_SECONDS).as_dict()
    async with httpx.AsyncClient(verify=client_context()) as client:
        response, content = await client.send(request, stream=True), bytearray()
        async for piece in response.aiter_bytes():
            content += piece
            if len(content) > MAX_ANSWER_BYTES:
                raise InputError(Message("tasks.http_answer_too_long", size=MAX_ANSWER_BYTES // 2**20))
        return _Answer(response.status_code, content.decode(response.encoding or "utf-8", errors="replace"))
