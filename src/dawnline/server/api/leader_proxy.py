"""Forwards requests from a follower to the leader: all commands, and the reads that need the engine's memory."""

import asyncio
import time
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from dawnline.engine.loop.leadership import Leadership, NotLeadingError
from dawnline.messages import Message
from dawnline.server.api.authentication import CSRF_HEADER, OPEN_PATHS
from dawnline.server.api.context import PREFIX
from dawnline.server.api.errors import refusal
from dawnline.store.scheduler.leases import LEASE_SECONDS, Server
from dawnline.tls import client_context

_RELAYED = "dawnline-relayed"
_OWN_PATHS = frozenset({*OPEN_PATHS, f"{PREFIX}/server/stop", f"{PREFIX}/servers/forget"})
_REQUEST_HEADERS = ("authorization", "cookie", CSRF_HEADER, "content-type", "idempotency-key", "accept-language")
_CONNECTION_HEADERS = ("connection", "keep-alive", "transfer-encoding", "content-length", "date", "server")
_POLL_SECONDS = 0.1
_LEADER_WAIT_SECONDS = LEASE_SECONDS + 4


class LeaderProxy:
    """A request waits while the leader changes. It keeps its own credentials, which the leader checks again."""

    def __init__(self, app: ASGIApp, leadership: Leadership) -> None:
        self._app = app
        self._leadership = leadership
        limits = httpx.Limits(max_connections=None, keepalive_expiry=2)  # Expire before the leader closes them.
        no_jar = CookieJar(DefaultCookiePolicy(allowed_domains=[]))  # Never send one caller's cookie for another.
        self._http = httpx.AsyncClient(
            cookies=no_jar,
            timeout=httpx.Timeout(None, connect=2),
            limits=limits,
            verify=client_context(),
            trust_env=False,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _OWN_PATHS:
            await self._app(scope, receive, send)
            return
        request, is_read = Request(scope, receive), scope["method"] == "GET"
        if is_read or self._leadership.term is not None:
            try:
                await self._app(scope, receive, send)
                return
            except NotLeadingError as error:
                if not is_read:  # The body has been read, and the request may be partly done.
                    await refusal(503, str(error))(scope, receive, send)
                    return
        with suppress(ClientDisconnect):
            await (await self._leader_response(request) or self._app)(scope, receive, send)

    async def _leader_response(self, request: Request) -> Response | None:
        """Returns the leader's response, or None if this server became the leader before it read the request."""
        deadline, was_sent = time.monotonic() + _LEADER_WAIT_SECONDS, False
        while _RELAYED not in request.headers and time.monotonic() < deadline:
            if self._leadership.term is not None:
                return refusal(503, Message("api.leader_changed")) if was_sent else None
            if leader := self._leadership.leader:
                was_sent = True
                if response := await self._forward(request, leader):
                    return response
            elif not any(server.is_up for server in self._leadership.servers):
                return refusal(503, Message("api.no_server"))
            await asyncio.sleep(_POLL_SECONDS)
        leader = self._leadership.leader
        return refusal(503, Message("api.leader_unreachable", url=leader.url) if leader else Message("api.no_leader"))

    async def _forward(self, request: Request, leader: Server) -> Response | None:
        """Returns None if it cannot connect. A paused leader never answers, so the wait ends when its lease does."""
        headers = {
            name: request.headers[name].encode("latin-1") for name in _REQUEST_HEADERS if name in request.headers
        }
        target = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        sending = asyncio.ensure_future(
            self._http.request(
                request.method,
                leader.url + target.decode("latin-1"),
                headers=[*((name.encode(), value) for name, value in headers.items()), (_RELAYED.encode(), b"1")],
                content=await request.body(),
            )
        )
        try:
            while (now := self._leadership.leader) and now.id == leader.id and not sending.done():
                await asyncio.wait([sending], timeout=_POLL_SECONDS)
            if sending.done():
                answer = sending.result()
                kept = {name: value for name, value in answer.headers.items() if name not in _CONNECTION_HEADERS}
                return Response(answer.content, answer.status_code, kept)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            return None
        except httpx.TransportError:
            pass
        finally:
            sending.cancel()
        return refusal(503, Message("api.leader_lost"))
