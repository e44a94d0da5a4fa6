"""Turns every exception into an error response of the same shape."""

import re
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DataError, OperationalError
from starlette.exceptions import HTTPException

from dawnline.actions.common.responses import View
from dawnline.engine.loop.leadership import NotLeadingError
from dawnline.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    PlanChangedError,
    ThrottledError,
    UnauthenticatedError,
    UnavailableError,
    UnmetDependencyError,
)
from dawnline.messages import Message, code_of, join, localize, using_locale
from dawnline.model.fields import quote
from dawnline.server.api.context import locale_of
from dawnline.store.database import first_line

_MAX_PROBLEMS = 10
_LONG_LINE = re.compile(r"^(.{1000}).{100,}(.{500})$", re.MULTILINE)


class ErrorResponse(View):
    error: str
    """The reason for the error, in words. The request has changed nothing."""
    code: str | None = None
    """Identifies the message in every language, such as `fields.not_a_name`."""
    fields: dict[str, str] | None = None
    """The problem of each invalid field of the request, by the field's name, if that is the cause."""
    lacking: list[str] | None = None
    """The unmet dependencies of a plan, if they are the cause. Send `upstream` or `ignore_dependencies` to proceed."""


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None, **details: object) -> JSONResponse:
    return JSONResponse({"error": _sendable(message), "code": code_of(message), **details}, status, headers)


def _sendable(message: str) -> str:
    # The message may quote very long or invalid text. Keep the end of a long line, because it explains the fix.
    return _LONG_LINE.sub(r"\1 … \2", localize(message)).encode(errors="backslashreplace").decode()


def add_error_handlers(app: FastAPI) -> None:
    # Starlette logs an error that only the handler of `Exception` catches, so name the expected kinds too.
    refused = (InputError, RequestValidationError, HTTPException, UnicodeEncodeError, DataError)
    for kind in (*refused, UnavailableError, OperationalError, Exception):
        app.add_exception_handler(kind, _handle_error)


async def _handle_error(request: Request, error: Exception) -> JSONResponse:
    with using_locale(locale_of(request)):  # The handler of `Exception` runs outside the locale middleware.
        return _error_response(request, error)


def _error_response(request: Request, error: Exception) -> JSONResponse:
    match error:
        case NotLeadingError():
            raise error  # `LeaderProxy` handles it.
        case UnauthenticatedError():
            return refusal(401, str(error), {"WWW-Authenticate": "Bearer"})
        case ThrottledError():
            return refusal(429, str(error), {"Retry-After": str(error.seconds)})
        case ForbiddenError():
            return refusal(403, str(error))
        case DataError():
            return refusal(400, Message("api.value_refused", cause=first_line(error)))
        case OperationalError():
            return refusal(503, Message("api.database_down", cause=first_line(error)))
        case NotFoundError():
            return refusal(404, str(error))
        case UnmetDependencyError():
            lacking = [localize(line) for line in error.args]
            return JSONResponse({"error": localize(str(error)), "code": code_of(str(error)), "lacking": lacking}, 400)
        case PlanChangedError() | ConflictError():
            return refusal(409, str(error))
        case InputError():
            return refusal(400, str(error))
        case RequestValidationError():
            problems = error.errors()
            hidden = len(problems) - _MAX_PROBLEMS
            more = [Message("errors.and_more", count=hidden)] if hidden > 0 else []
            fields = dict(map(_field_problem, problems[:_MAX_PROBLEMS]))
            return refusal(400, join("\n", [*map(_describe, problems[:_MAX_PROBLEMS]), *more]), fields=fields)
        case UnicodeEncodeError():  # JSON can contain half of a surrogate pair.
            return refusal(400, Message("api.not_utf8", text=quote(error.object)))
        case HTTPException(status_code=400):
            return refusal(400, Message("api.unreadable_body"))
        case HTTPException():
            message = Message(
                "api.http_error", method=request.method, path=request.url.path, detail=error.detail.lower()
            )
            return refusal(error.status_code, message, error.headers)
        case UnavailableError():
            return refusal(503, str(error))
    return refusal(500, Message("api.internal_error", kind=type(error).__name__))


def _field_problem(problem: Mapping[str, Any]) -> tuple[str, str]:
    """The name is empty for a problem of the whole request."""
    name = next((part for part in reversed(problem["loc"][1:]) if isinstance(part, str)), "")
    message = _describe(problem)
    cause = message.arguments.get("cause", message) if name and isinstance(message, Message) else message
    return _sendable(name), _sendable(str(cause))


def _describe(problem: Mapping[str, Any]) -> str:
    where, kind, given = ".".join(map(str, problem["loc"][1:])), problem["type"], problem.get("input")
    if kind == "json_invalid":
        return Message("api.invalid_json", cause=problem["ctx"]["error"].lower(), position=where)
    if kind == "value_error":
        cause = str(problem["ctx"]["error"])
        return Message("api.field_invalid", field=where, cause=cause) if where else cause
    if not where:
        return Message("api.not_an_object")
    if kind == "missing":
        return Message("api.field_missing", field=where)
    if kind == "extra_forbidden":
        return Message("api.field_unknown", field=where)
    field = ".".join(part for part in problem["loc"][1:] if isinstance(part, str))
    if isinstance(given, str | int | float):
        return Message("api.value_invalid", field=field, value=quote(str(given)), cause=problem["msg"])
    return Message("api.field_invalid", field=field, cause=problem["msg"])
