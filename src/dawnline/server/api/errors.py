"""Every request that is not carried out is answered in one form."""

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
from dawnline.messages import Message, code_of, join, localize
from dawnline.model.fields import quote
from dawnline.store.database import first_line

_MOST_PROBLEMS = 10
_LONG_LINE = re.compile(r"^(.{1000}).{100,}(.{500})$", re.MULTILINE)


class ErrorResponse(View):
    error: str
    """The cause, in words. Nothing has changed."""
    code: str | None = None
    """Identifies the message in every language, such as `fields.not_a_name`."""
    lacking: list[str] | None = None
    """What a plan needs from outside it, if that is the cause. `upstream` and `ignore_dependencies` mend that."""


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    # The message may quote text of any length, or that was not UTF-8. A line's end says how to fix it.
    text = _LONG_LINE.sub(r"\1 … \2", localize(message)).encode(errors="backslashreplace").decode()
    return JSONResponse({"error": text, "code": code_of(message)}, status, headers)


def answer_errors(app: FastAPI) -> None:
    # Starlette logs what only the handler of `Exception` takes, so the expected kinds are named.
    refused = (InputError, RequestValidationError, HTTPException, UnicodeEncodeError, DataError)
    for kind in (*refused, UnavailableError, OperationalError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> JSONResponse:
    match error:
        case NotLeadingError():
            raise error  # For the relay.
        case UnauthenticatedError():
            return refusal(401, str(error), {"WWW-Authenticate": "Bearer"})
        case ThrottledError():
            return refusal(429, str(error), {"Retry-After": str(error.seconds)})
        case ForbiddenError():
            return refusal(403, str(error))
        case DataError():
            return refusal(400, f"the request holds a value that the database does not take: {first_line(error)}")
        case OperationalError():
            return refusal(503, f"the state database does not answer: {first_line(error)}")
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
            hidden = len(problems) - _MOST_PROBLEMS
            more = [Message("errors.and_more", count=hidden)] if hidden > 0 else []
            return refusal(400, join("\n", [*map(_describe, problems[:_MOST_PROBLEMS]), *more]))
        case UnicodeEncodeError():  # JSON can spell half of a surrogate pair.
            return refusal(400, f"the request holds text that is not UTF-8: {quote(error.object)}")
        case HTTPException(status_code=400):
            return refusal(400, "the body is not JSON in UTF-8, or it nests too deeply or holds too long a number")
        case HTTPException():
            message = f"{request.method} {request.url.path}: {error.detail.lower()}"
            return refusal(error.status_code, message, error.headers)
        case UnavailableError():
            return refusal(503, str(error))
    return refusal(500, f"the server has a fault ({type(error).__name__}); see its log")


def _describe(problem: Mapping[str, Any]) -> str:
    where, kind, given = ".".join(map(str, problem["loc"][1:])), problem["type"], problem.get("input")
    if kind == "json_invalid":
        return f"the body is not JSON: {problem['ctx']['error'].lower()} at character {where}"
    if kind == "value_error":
        return f"{where}: {problem['ctx']['error']}" if where else str(problem["ctx"]["error"])
    if not where:
        return "the body must be a JSON object in UTF-8, sent with Content-Type: application/json"
    if kind == "missing":
        return f"{where} is missing"
    if kind == "extra_forbidden":
        return f"{where} is not a field of this request"
    field = ".".join(part for part in problem["loc"][1:] if isinstance(part, str))
    shown = f" is {quote(str(given))}" if isinstance(given, str | int | float) else ""
    return f"{field}{shown}: {problem['msg']}"
