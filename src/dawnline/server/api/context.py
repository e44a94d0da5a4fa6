"""The FastAPI dependencies that give a route the running server and the caller's credentials."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, Path, Request, Response
from starlette.requests import HTTPConnection

from dawnline.actions.access.callers import Credentials
from dawnline.actions.common.app_context import AppContext
from dawnline.messages import Locale
from dawnline.store.accounts.tokens import TokenGrant

PREFIX = "/api/v1"


class BytesResponse(Response):
    media_type = "application/octet-stream"


def locale_of(request: HTTPConnection) -> Locale:
    """The console sends its language. A caller that sends no language gets the wording for the command line."""
    language = request.headers.get("accept-language", "").lower()
    return "zh" if language.startswith("zh") else "en" if language else "cli"


async def _app(request: Request) -> AppContext:
    app: AppContext = request.app.state.app
    return replace(
        app,
        caller=request.scope["credentials"].caller,
        client_has_left=partial(from_thread.run, request.is_disconnected),
    )


async def _grant(request: Request) -> TokenGrant:
    grant: TokenGrant = request.scope["credentials"].grant
    return grant


async def _credentials(request: Request) -> Credentials:
    credentials: Credentials = request.scope["credentials"]
    return credentials


CurrentCredentials = Annotated[Credentials, Depends(_credentials)]
CurrentGrant = Annotated[TokenGrant, Depends(_grant)]
CurrentApp = Annotated[AppContext, Depends(_app)]
PathId = Annotated[int, Path(ge=0, lt=2**63)]
