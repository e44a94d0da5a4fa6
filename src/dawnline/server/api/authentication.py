"""Checks the credentials of every request in one middleware, so that a new route cannot be left open by mistake."""

import hmac
import time
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError, OperationalError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from dawnline.actions.access import callers
from dawnline.actions.access.callers import Credentials
from dawnline.actions.access.rights import LOCAL_ADMIN, Caller
from dawnline.actions.common.app_context import AppContext
from dawnline.errors import UnavailableError
from dawnline.messages import Message, using_locale
from dawnline.server.api.body_limits import ANONYMOUS, body_limit
from dawnline.server.api.console import is_static
from dawnline.server.api.context import PREFIX, locale_of
from dawnline.server.api.errors import refusal
from dawnline.store.accounts import tokens
from dawnline.store.accounts.tokens import TokenGrant

SIGN_IN_PATH = f"{PREFIX}/sign-in"
OPEN_PATHS = frozenset({"/healthz", "/readyz", SIGN_IN_PATH})
SESSION_COOKIE = "dawnline_session"
CSRF_HEADER = "dawnline-csrf"

_PATHS_OF_ROLE = {
    "admin": "",
    "user": "",
    "worker": f"{PREFIX}/worker/",
    "trigger": f"{PREFIX}/triggers/",
    "metrics": "/metrics",
}
_ANONYMOUS_CALLER = Credentials(Caller(""), TokenGrant("", "user"))
_RECORD_USE_SECONDS = 60


class AuthMiddleware:
    """`token` and `grant` belong to the home. Other tokens are read for each request, so revoking applies at once."""

    def __init__(self, app: ASGIApp, token: str, grant: TokenGrant, context: AppContext) -> None:
        self._next = app
        self._token = token.encode()
        self._home = Credentials(LOCAL_ADMIN, grant)
        self._context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        with using_locale(locale_of(request)):
            await (await self._refusal(request) or self._next)(scope, receive, send)

    async def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        scope, headers = request.scope, request.headers
        try:
            is_open = scope["path"] in OPEN_PATHS or is_static(scope["path"])
            credentials = _ANONYMOUS_CALLER if is_open else await self._identify(request)
        except OperationalError:  # The error names the database's host and user, which an unknown caller must not see.
            return refusal(503, Message("api.token_not_checked"))
        if credentials is None:
            return refusal(401, Message("api.unauthenticated"), {"WWW-Authenticate": "Bearer"})
        grant = credentials.grant
        if not scope["path"].startswith(_PATHS_OF_ROLE[grant.role]):
            return refusal(403, Message(f"api.only_{grant.role}", name=grant.name))
        if credentials.session and "authorization" not in headers and scope["method"] != "GET":
            proof = callers.csrf_token(credentials.session)
            if not hmac.compare_digest(headers.get(CSRF_HEADER, "").encode(), proof.encode()):
                return refusal(403, Message("api.csrf_missing"))
        if "transfer-encoding" in headers:
            return refusal(411, Message("api.length_missing"))
        limit = ANONYMOUS if is_open else body_limit(scope["path"], grant.role, credentials.caller)
        if int(headers.get("content-length", 0)) > limit:
            size = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
            return refusal(413, Message("api.too_large", size=size))
        scope["credentials"] = credentials
        return None

    async def _identify(self, request: HTTPConnection) -> Credentials | None:
        if "authorization" not in request.headers:
            cookie = request.cookies.get(SESSION_COOKIE)
            return await run_in_threadpool(self._of_session, cookie) if cookie else None
        scheme, _, token = request.headers["authorization"].partition(" ")
        if scheme.lower() != "bearer":
            return None
        if hmac.compare_digest(token.strip().encode(), self._token):
            return self._home
        return await run_in_threadpool(self._of_token, token.strip())

    def _of_session(self, secret: str) -> Credentials | None:
        with self._context.database.connect() as connection:
            return callers.of_session(connection, secret, time.time())

    def _of_token(self, secret: str) -> Credentials | None:
        now = time.time()
        with self._context.database.connect() as connection:
            if (token := tokens.find(connection, secret)) is None:
                return callers.of_session(connection, secret, now)
            credentials = None if (token.expires or now) < now else callers.of_grant(connection, token.grant)
        if credentials and (token.used or 0) < now - _RECORD_USE_SECONDS:
            with suppress(UnavailableError, DBAPIError):  # A full disk must not block requests that only read.
                self._context.write(lambda connection: tokens.record_use(connection, token.grant.name, now))
        return credentials
