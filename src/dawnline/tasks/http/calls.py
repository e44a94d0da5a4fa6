"""The routines of `http` tasks."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.stage import Done, Stage
from dawnline.errors import InputError
from dawnline.model.fields import quote
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.tls import client_context

MAX_ANSWER_BYTES = 16 * 2**20

_CONNECT_SECONDS = 30
_POLL_SECONDS = 60
_STOP_SECONDS = 0.05
_CHARACTERS_LOGGED = 2000
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class _NoAnswerError(InputError):
    pass


class _NoValueError(InputError):
    pass


class _Answer(NamedTuple):
    status: int
    text: str

    def at(self, path: str) -> str:
        """The value at a dotted path in its JSON, as text. Numbers keep their digits."""
        try:
            value = json.loads(self.text, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            raise InputError(f'the answer is not JSON, so it has no "{path}": {quote(self.text)}') from None
        for step in path.split("."):
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            elif not isinstance(value, dict) or (value := value.get(step)) is None:
                raise _NoValueError(f'the answer has no "{path}": {quote(self.text)}')
        text = json.dumps(value) if isinstance(value, bool) else value
        if not isinstance(text, str) or len(text.encode(errors="replace")) > MAX_OUTPUT_BYTES:
            raise InputError(f'"{path}" in the answer is not one value of up to {MAX_OUTPUT_BYTES // 1024} KiB')
        return text


def call(arguments: Mapping[str, Any], stage: Stage) -> Done:
    answer = _send(arguments["method"], arguments["body"], arguments, stage)
    if answer.status not in (arguments["status"] or range(200, 300)):
        raise InputError(f"the service answered with status {answer.status}: {quote(answer.text)}")
    for path, values in arguments["expect"].items():
        if (found := answer.at(path)) not in values:
            raise InputError(f'"{path}" in the answer is {quote(found)}, not {" or ".join(values)}')
    taken = {name: answer.at(path) for name, path in arguments["take"].items()}
    if arguments["polls"]:
        return Done(not_yet="the job has been submitted", memo=json.dumps(taken))
    return Done({name: taken[name] for name in arguments["outputs"]})


def poll(arguments: Mapping[str, Any], stage: Stage) -> Done:
    """A service that is down for a moment does not fail a job that it is still running."""
    memo = json.dumps(arguments["taken"])
    polled, called = (_origin(_base(arguments, stage) + arguments[key]) for key in ("url", "origin"))
    if polled != called:  # It would be sent the same headers.
        raise InputError(f"the URL to poll is on {polled}, not on {called}")
    try:
        answer = _send("GET", None, arguments, stage, _POLL_SECONDS)
    except _NoAnswerError as error:
        return Done(not_yet=str(error), memo=memo)
    if answer.status in _PASSING_STATUSES:
        return Done(not_yet=f"the service answered with status {answer.status}", memo=memo)
    if answer.status >= 300:
        raise InputError(f"the service answered a poll with status {answer.status}: {quote(answer.text)}")
    try:
        state = answer.at(arguments["field"])
    except _NoValueError as error:  # Many a service has none until the job ends.
        return Done(not_yet=str(error), memo=memo)
    if state.casefold() in map(str.casefold, arguments["failure"]):
        raise InputError(f"the job has ended as {quote(state)}")
    if state.casefold() not in map(str.casefold, arguments["success"]):
        return Done(not_yet=f"the job is {quote(state)}", memo=memo)
    taken = arguments["taken"] | {name: answer.at(path) for name, path in arguments["take"].items()}
    return Done({name: taken[name] for name in arguments["outputs"]})


def _base(arguments: Mapping[str, Any], stage: Stage) -> str:
    return stage.secret(arguments["base_env"]).strip().rstrip("/") if arguments["base_env"] else ""


def _origin(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise InputError(f"the URL cannot be used: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"{quote(text)} is not a URL that begins with http:// or https://")
    return f"{url.scheme}://{url.netloc.decode()}"


def _send(
    method: str, body: str | None, arguments: Mapping[str, Any], stage: Stage, patience: float | None = None
) -> _Answer:
    url = _base(arguments, stage) + arguments["url"]
    headers = arguments["headers"] | {
        name: stage.secret(each).strip() for name, each in arguments["headers_env"].items()
    }
    stage.log(f"{method} {_origin(url)}{httpx.URL(url).path}")  # A query may hold a key.
    if broken := [name for name, value in headers.items() if not value.isprintable()]:
        raise InputError(f"the header {broken[0]} would hold a line break or another control character")
    encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
    request = httpx.Request(method, url, headers=encoded, content=body)
    try:
        answer = asyncio.run(asyncio.wait_for(_until_stopped(request, stage), patience))
    except (httpx.HTTPError, TimeoutError) as error:
        raise _NoAnswerError(f"no answer from {_origin(url)}: {str(error) or type(error).__name__}") from None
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
                raise InputError(f"the answer is over {MAX_ANSWER_BYTES // 2**20} MiB; fetch it with a script")
        return _Answer(response.status_code, content.decode(response.encoding or "utf-8", errors="replace"))
