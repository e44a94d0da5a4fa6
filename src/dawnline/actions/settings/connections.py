"""Lists and tests a space's connections."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from dawnline.actions.access.trust_rules import judge_query
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.settings.sql_queries import ConnectionRequest, find_space, prepare_query
from dawnline.connectors.flink.rest_client import UnreachableError
from dawnline.connectors.registry import EMBEDDED, connector_for_url, connector_named, connectors, target_of
from dawnline.engine.streams.job_package import open_cluster
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.definitions.space import WAREHOUSE, Connection, Space
from dawnline.store.accounts import secrets

_TEST_SECONDS = 30
_TESTED_AT_ONCE = 64
_PasswordSource = Literal["environment", "secret", "missing"]


def _list_installed_kinds(schema: dict[str, Any]) -> None:
    schema["enum"] = sorted({*(each.name for each in connectors()), EMBEDDED.name, "flink", "unknown"})


class ConnectionTest(ConnectionRequest):
    names: list[str] = []
    """By default, all connections that have a URL, or else the embedded warehouse."""


class ConnectionView(View):
    name: str
    kind: str = Field(json_schema_extra=_list_installed_kinds)
    """The name of the connector, such as `postgres` or `flink`."""
    title: str
    """The name of the product."""
    is_file: bool
    url: str | None
    default: bool
    limit: int | None
    password_env: str | None
    password: _PasswordSource | None
    """Where the server finds the password."""


class ConnectionTestResult(View):
    name: str
    ok: bool
    message: Localized
    """The database's version, or the error."""


def list_connections(app: AppContext, request: ConnectionRequest) -> list[ConnectionView]:
    space = find_space(app, request)
    with app.database.connect() as connection:
        stored = {each.name for each in secrets.every(connection) if each.space == space.name}
    sources: dict[str, _PasswordSource] = dict.fromkeys(os.environ, "environment")
    sources.update(dict.fromkeys(stored, "secret"))
    connections = {WAREHOUSE: Connection()} | space.connections
    return [
        ConnectionView(
            name=name,
            kind="flink" if each.is_cluster else connector.name,
            title="Flink" if each.is_cluster else connector.title,
            is_file=connector.is_file and not each.is_cluster,
            url=each.url,
            default=name == space.default_connection,
            limit=each.limit,
            password_env=each.password_env,
            password=sources.get(each.password_env, "missing") if each.password_env else None,
        )
        for name, each in connections.items()
        if each.url or name == WAREHOUSE
        for connector in [connector_for_url(each.database_url) if each.database_url else EMBEDDED]
    ]


def try_connections(app: AppContext, request: ConnectionTest) -> list[ConnectionTestResult]:
    """Tests the connections in parallel, from the server's machine."""
    space = find_space(app, request)
    if unknown := [name for name in request.names if name not in space.connection_names()]:
        raise NotFoundError(space.no_connection(unknown[0]))
    names = request.names or [name for name, each in space.connections.items() if each.url] or [WAREHOUSE]
    clusters = {name for name, each in space.connections.items() if each.is_cluster}
    judged = [] if app.caller.is_admin else names
    refused = [name for name in judged if name not in clusters and any(judge_query(name, space))]
    allowed = [name for name in names if name not in refused]
    app.record("test_connections", space=space.name, names=allowed, **({"refused": refused} if refused else {}))

    def attempt(name: str) -> ConnectionTestResult:
        try:
            message = _try_cluster(app, space, name) if name in clusters else _try_database(app, space, name)
        except (InputError, UnreachableError) as error:
            return ConnectionTestResult(name=name, ok=False, message=str(error))
        return ConnectionTestResult(name=name, ok=True, message=message)

    with ThreadPoolExecutor(_TESTED_AT_ONCE) as pool:
        return list(pool.map(attempt, dict.fromkeys(names)))


def _try_database(app: AppContext, space: Space, name: str) -> str:
    target = target_of(space, name)
    connector, file = connector_named(target["kind"]), Path(target["url"])
    trust_checks.check_query(name, space, is_admin=app.caller.is_admin)
    # With `run_as`, the server must not look for the file. That would reveal files that the space's user cannot see.
    is_own_file = connector.is_file and connector is not EMBEDDED and not space.run_as
    if is_own_file and file.parent.is_dir() and not file.exists():
        return Message("settings.file_not_created", file=file)
    query = app.engine.executor.query(prepare_query(app, space, name, connector.version_query, 1))
    try:
        return str(query.future.result(_TEST_SECONDS)["rows"][0][0])
    except TimeoutError:
        query.cancel()
        raise InputError(Message("settings.no_answer", seconds=_TEST_SECONDS)) from None


def _try_cluster(app: AppContext, space: Space, name: str) -> str:
    with app.database.connect() as connection:
        cluster = open_cluster(app.home, connection, space.name, space.connections[name])
    with cluster:
        version, slots, free = cluster.overview()
    return Message("settings.flink_slots", version=version, free=free, slots=slots)
