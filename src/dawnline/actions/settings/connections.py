"""Listing a space's connections, and trying them."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.responses import View
from dawnline.actions.settings.sql_queries import ConnectionRequest, find_space, prepare_query
from dawnline.connectors.flink.rest_client import UnreachableError
from dawnline.connectors.registry import EMBEDDED, connector_for_url, connector_named, target_of
from dawnline.engine.streams.job_package import open_cluster
from dawnline.errors import InputError, NotFoundError
from dawnline.model.definitions.space import WAREHOUSE, Connection, Space
from dawnline.store.accounts import secrets

_TEST_SECONDS = 30


class ConnectionTest(ConnectionRequest):
    names: list[str] = []
    """With none, all that have a URL, or else the embedded warehouse."""


class ConnectionView(View):
    name: str
    kind: str
    """The name of its connector, such as `postgres`, or `flink`."""
    title: str
    """The name of the product."""
    is_file: bool
    url: str | None
    default: bool
    limit: int | None
    password_env: str | None
    password: Literal["environment", "secret", "missing"] | None
    """Where the server finds it."""


class ConnectionTestResult(View):
    name: str
    ok: bool
    message: str
    """The database's version, or what went wrong."""


def list_connections(app: AppContext, request: ConnectionRequest) -> list[ConnectionView]:
    space = find_space(app, request)
    with app.database.connect() as connection:
        stored = {each.name for each in secrets.every(connection) if each.space == space.name}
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
            password=_source(each.password_env, stored) if each.password_env else None,
        )
        for name, each in connections.items()
        if each.url or name == WAREHOUSE
        for connector in [connector_for_url(each.database_url) if each.database_url else EMBEDDED]
    ]


def try_connections(app: AppContext, request: ConnectionTest) -> list[ConnectionTestResult]:
    """All at once, from the server's machine."""
    space = find_space(app, request)
    if unknown := [name for name in request.names if name not in space.connection_names()]:
        raise NotFoundError(space.no_connection(unknown[0]))
    names = request.names or [name for name, each in space.connections.items() if each.url] or [WAREHOUSE]
    refused = [name for name in names if _is_refused(app, space, name)]
    allowed = [name for name in names if name not in refused]
    app.record("test_connections", space=space.name, names=allowed, **({"refused": refused} if refused else {}))
    deadline = time.monotonic() + _TEST_SECONDS
    results = [_start(app, space, name, deadline) for name in dict.fromkeys(names)]
    return [result() for result in results]


def _is_refused(app: AppContext, space: Space, name: str) -> bool:
    try:
        if not (name in space.connections and space.connections[name].is_cluster):
            trust_checks.check_query(name, space, is_admin=app.caller.is_admin)
    except InputError:
        return True
    return False


def _start(app: AppContext, space: Space, name: str, deadline: float) -> Callable[[], ConnectionTestResult]:
    if name in space.connections and space.connections[name].is_cluster:
        return partial(_try_cluster, app, space, name)
    try:
        target = target_of(space, name)
        connector = connector_named(target["kind"])
        trust_checks.check_query(name, space, is_admin=app.caller.is_admin)
        file = Path(target["url"])
        # With `run_as` this process must not look: it would tell of files that the space's user cannot see.
        is_own_file = connector.is_file and connector is not EMBEDDED and not space.run_as
        if is_own_file and file.parent.is_dir() and not file.exists():
            return lambda: ConnectionTestResult(
                name=name, ok=True, message=f"{file} does not exist yet; a task will create it"
            )
        query = app.engine.executor.query(prepare_query(app, space, name, connector.version_query, 1))
    except InputError as error:
        refused = ConnectionTestResult(name=name, ok=False, message=str(error))
        return lambda: refused

    def finish() -> ConnectionTestResult:
        try:
            version = query.future.result(max(deadline - time.monotonic(), 0))["rows"][0][0]
        except InputError as error:
            return ConnectionTestResult(name=name, ok=False, message=str(error))
        except TimeoutError:
            query.cancel()
            return ConnectionTestResult(name=name, ok=False, message=f"it did not answer within {_TEST_SECONDS} s")
        return ConnectionTestResult(name=name, ok=True, message=str(version))

    return finish


def _try_cluster(app: AppContext, space: Space, name: str) -> ConnectionTestResult:
    try:
        with app.database.connect() as connection:
            cluster = open_cluster(app.home, connection, space.name, space.connections[name])
        with cluster:
            version, slots, free = cluster.overview()
    except (InputError, UnreachableError) as error:
        return ConnectionTestResult(name=name, ok=False, message=str(error))
    return ConnectionTestResult(name=name, ok=True, message=f"Flink {version}, with {free} of {slots} slots free")


def _source(name: str, stored: set[str]) -> Literal["environment", "secret", "missing"]:
    if name in stored:
        return "secret"
    return "environment" if name in os.environ else "missing"
