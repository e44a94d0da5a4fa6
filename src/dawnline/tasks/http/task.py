"""`http`: calls a service, and can poll it until its job ends. Between polls the task holds no worker."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from dawnline.core.state.workflows import Polling
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.connections import SecretName
from dawnline.model.definitions.param_names import ParamName
from dawnline.model.definitions.task import Task
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys, Model, OneOrMany, Seconds, Text, shorthand_for
from dawnline.model.jobs import RoutineJob
from dawnline.model.params.binding import argument_names, fill_json, fill_url
from dawnline.tasks.base import Context, ExcelForm, Scope, Settings, SqlOn, TaskDisplay, TaskType, Use
from dawnline.tasks.common.context import reading_job

_FIXED_HOST = re.compile(r"[^/$]*//[^/$]+(/|$)")

_Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#%&'*+.^_`|~-]+$")]
_Words = Annotated[tuple[Text, ...], OneOrMany]
_Status = Annotated[int, Field(ge=200, le=599)]
_Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"],
    BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value),
]


class Poll(Model):
    url: Text
    """The URL to GET for the job's state. It may use the values that `take` read from the first response."""
    field: Text
    """The path of the state in the JSON response, such as data.status."""
    success: Annotated[_Words, Field(min_length=1)]
    """The states in which the task succeeds."""
    failure: _Words = ()
    """The states in which the task fails. In other states, polling continues until `timeout`, by default for a day."""
    every: Seconds = Field(default=10.0, ge=0.1)
    """The time between polls."""
    take: dict[ParamName, Text] = {}
    """The outputs to read from the last JSON response, each with its path."""


class HttpCall(Model):
    url: Text = Field(min_length=1)
    """The URL to call. With `base_env`, a path under the base URL."""
    method: _Method | None = None
    """The HTTP method. The default is GET, or POST if the request has a body."""
    headers: dict[_Header, Text] = {}
    """The request headers. Their values may use `${name}` and date macros."""
    headers_env: dict[_Header, SecretName] = {}
    """Headers with secret values. Each names a secret or an environment variable of the server."""
    base_env: SecretName | None = None
    """The secret or environment variable that holds a base URL. The task's URLs are then paths under that URL."""
    body: Text | None = None
    """The request body as text. It cannot be combined with `json`."""
    json_body: Text | dict[str, JsonValue] | None = Field(default=None, alias="json")
    """A JSON body, as JSON text or as a mapping. All values of a mapping are sent as strings."""
    status: Annotated[tuple[_Status, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])] = ()
    """The HTTP statuses that count as success; by default 200 to 299. Redirects are not followed."""
    expect: dict[Text, _Words] = {}
    """The values that the JSON response must have, such as {code: 0}. Use it if the service always returns 200."""
    take: dict[ParamName, Text] = {}
    """Values to read from the JSON response, such as {job: data.id}. Those in the task's `outputs` go downstream."""
    poll: Poll | None = None
    """How to poll the state of a job that the request starts, until the job ends."""

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.body is not None and self.json_body is not None:
            raise InputError(Message("tasks.http_two_bodies"))
        return self

    @property
    def json_text(self) -> str | None:
        return json.dumps(self.json_body, ensure_ascii=False) if isinstance(self.json_body, dict) else self.json_body


class HttpSettings(Settings):
    http: Annotated[HttpCall, shorthand_for("url", str, HttpCall | str)]
    """A URL, or a mapping with the whole request."""


@dataclass(frozen=True, slots=True)
class PreparedHttp:
    call: HttpCall
    outputs: list[str]

    def render(self, context: Context) -> str:
        request = self._request(context)
        headers = (f"{name}: {value}" for name, value in request["headers"].items())
        return "\n".join([f"{request['method']} {request['url']}", *headers, "", request["body"] or ""]).rstrip()

    def job(self, context: Context) -> RoutineJob:
        """The poll state holds the values that were taken from the first response."""
        from dawnline.tasks.http import calls  # httpx is slow to import.

        call, request = self.call, self._request(context)
        arguments = {"outputs": self.outputs, "polls": call.poll is not None, "origin": request["url"]}
        arguments |= call.model_dump(include={"headers_env", "base_env"})
        if context.memo and call.poll:
            taken = json.loads(context.memo)
            url = fill_url(call.poll.url, context.variables() | taken, context.slot, context.now)
            arguments |= {**call.poll.model_dump(), "url": url, "headers": self._headers(context), "taken": taken}
            return reading_job(context.routine_job(calls.poll, arguments))
        arguments |= request | call.model_dump(include={"status", "expect", "take"})
        return {**context.routine_job(calls.call, arguments), "uses_little_memory": True}

    def _request(self, context: Context) -> dict[str, Any]:
        call, filling = self.call, (context.variables(), context.slot, context.now)
        headers, body = self._headers(context), call.body and context.fill_text(call.body)
        if call.json_text is not None:
            body = fill_json(call.json_text, *filling)
            if "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = "application/json"
        method = call.method or ("GET" if body is None else "POST")
        return {"method": method, "url": fill_url(call.url, *filling), "headers": headers, "body": body}

    def _headers(self, context: Context) -> dict[str, str]:
        return {name: context.fill_text(text) for name, text in self.call.headers.items()}


class Http(TaskType):
    name = "http"
    settings = HttpSettings
    display = TaskDisplay(label={"en": "HTTP", "zh": "HTTP 请求"}, icon="api")
    excel = ExcelForm(columns={"command": "url", "method": "method"})

    def prepare(self, task: Task) -> PreparedHttp:
        return PreparedHttp(HttpSettings.model_validate(task.settings).http, task.own_outputs)

    def polling(self, task: Task) -> Polling | None:
        poll = self.prepare(task).call.poll
        return Polling(poll.every) if poll else None

    def check(self, task: Task, scope: Scope) -> Iterator[Diagnostic | Use]:
        call = self.prepare(task).call
        texts: dict[Keys, str | None] = {("url",): call.url, ("body",): call.body, ("json",): call.json_text}
        texts.update((("headers", name), text) for name, text in call.headers.items())
        for keys, text in texts.items():
            yield from scope.check_text((self.name, *keys), text)
        urls: dict[Keys, str] = {("url",): call.url} | ({("poll", "url"): call.poll.url} if call.poll else {})
        for keys, url in urls.items():
            if call.base_env and not url.startswith("/"):
                yield Diagnostic((self.name, *keys), Message("tasks.http_url_is_path"))
            elif not (call.base_env or url.lower().startswith(("http://", "https://", "${"))):
                yield Diagnostic((self.name, *keys), Message("tasks.http_url_scheme"))
        if call.headers_env and not call.base_env and not _FIXED_HOST.match(call.url):
            yield Diagnostic((self.name, "url"), Message("tasks.http_host_varies"))
        for found in scope.check_text((self.name, "poll", "url"), call.poll.url if call.poll else None):
            if not (isinstance(found, Use) and found.name in call.take):
                yield found
        for name in task.own_outputs:
            if name not in call.take and name not in (call.poll.take if call.poll else ()):
                yield Diagnostic(("outputs",), Message("tasks.http_output_not_taken", name=name))
        try:
            used = dict(argument_names(call.json_text or "", scope.declared, scope.slot)).values()
            fill_json(call.json_text or "0", dict.fromkeys((*scope.declared, *used), "0"), scope.slot, 0)
        except InputError as error:
            yield Diagnostic((self.name, "json"), str(error))

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        yield Message("tasks.calls_address")
