"""The servers that share a database."""

import time
from contextlib import suppress
from typing import Literal

from sqlalchemy.exc import DBAPIError

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.core.state.history import Event
from dawnline.errors import InputError, NotFoundError, UnavailableError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.store.accounts import tokens
from dawnline.store.database import for_writing, is_postgresql
from dawnline.store.queries import audit
from dawnline.store.scheduler import leases


class ServerView(View):
    id: str
    url: str
    state: Literal["leader", "follower", "down"]
    silent_for: float


class ServerId(ApiRequest):
    id: str


def list_servers(app: AppContext) -> list[ServerView]:
    """The list is empty with SQLite."""
    app.caller.require_admin()
    if not is_postgresql(app.database):
        return []
    with app.database.connect() as connection:
        return [
            ServerView(
                id=each.id,
                url=each.url,
                state="leader" if each.leads else "follower" if each.is_up else "down",
                silent_for=round(max(each.silent_for, 0), 1),
            )
            for each in leases.servers(connection)
        ]


def forget_server(app: AppContext, request: ServerId) -> list[ServerView]:
    """Needs no leader, because there may be none until the dead server is removed."""
    server = next((each for each in list_servers(app) if each.id == request.id), None)
    if server is None:
        raise NotFoundError(Message("admin.no_server", id=quote(request.id)))
    if server.state != "down":
        raise InputError(Message("admin.server_running", id=server.id, url=server.url))
    with for_writing(app.database).begin() as connection:
        leases.forget(connection, server.id)
        tokens.revoke(connection, tokens.home_grant(server.id).name)
        audit.append(connection, Event(time.time(), "forget_server", user=app.caller.name, detail={"id": server.id}))
    return list_servers(app)


def allow_stop(app: AppContext) -> None:
    app.caller.require_admin()
    with suppress(UnavailableError, DBAPIError):  # A server whose database is down must stop all the same.
        app.record("stop_server")
