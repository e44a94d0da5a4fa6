"""Finds the connector of a URL, of a job's target or of a space's connection."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NoReturn

from dawnline.connectors.connector import Connector
from dawnline.connectors.duckdb.connector import DuckDbConnector, WarehouseConnector
from dawnline.connectors.hive.connector import HiveConnector
from dawnline.connectors.mysql.connector import MysqlConnector
from dawnline.connectors.postgres.connector import PostgresConnector
from dawnline.connectors.sqlite.connector import SqliteConnector
from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.model.connections import scheme_of
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.jobs import Target

ENTRY_POINTS = "dawnline.connectors"
"""The group in which a package names its subclasses of `Connector`."""

EMBEDDED = WarehouseConnector()
_BUILT_IN = (PostgresConnector(), MysqlConnector(), HiveConnector(), DuckDbConnector(), SqliteConnector(), EMBEDDED)


class MissingConnector(Connector):
    """Stands for a connector that is not installed, so that a stored connection can still be listed and edited."""

    name = title = "unknown"
    dialect = EMBEDDED.dialect

    def parse_url(self, url: str) -> NoReturn:
        message = Message("connectors.unknown_url", examples=url_examples())
        raise InputError(join("; ", [message, *_plugins()[1]]))


def connectors() -> Iterator[Connector]:
    """Yields the built-in connectors first, so a search that finds one of them loads no other package."""
    yield from _BUILT_IN
    yield from _plugins()[0]


def url_examples() -> list[str]:
    return [each.url_example for each in connectors() if each.schemes]


def connector_named(name: str) -> Connector:
    if connector := next((each for each in connectors() if each.name == name), None):
        return connector
    raise InputError(join("; ", [Message("connectors.not_installed", name=name), *_plugins()[1]]))


def connector_for_url(url: str) -> Connector:
    scheme = scheme_of(url)
    return next((each for each in connectors() if scheme in each.schemes), None) or MissingConnector()


def connector_of(space: Space, connection: str) -> Connector:
    """Uses the connection's first URL in any environment, for checks of SQL that may run in each of them."""
    urls = filter(None, (each.database_url for each in space.variants(connection)))
    return next(map(connector_for_url, urls), EMBEDDED)


def target_of(space: Space, connection: str, workdir: str | None = None) -> Target:
    """Returns a connection of the settings in effect, without its password. A relative path starts at `workdir`."""
    if connection == WAREHOUSE:
        return Target(kind=EMBEDDED.name, url="", password=None)
    settings = space.reachable(connection)
    if settings.database_url is None:
        raise InputError(space.no_connection(connection))
    connector = connector_for_url(settings.database_url)
    url = connector.parse_url(settings.database_url)
    if connector.is_file:
        return Target(kind=connector.name, url=posixpath.join(workdir or space.workdir, url), password=None)
    target = Target(kind=connector.name, url=url, password=None)
    return {**target, "password_env": settings.password_env} if settings.password_env else target


def reaches_server(space: Space, connections: Iterable[str]) -> bool:
    """Whether a statement on one of these connections could outlive the machine that sent it."""
    urls = (each.database_url for name in connections if (each := space.connections.get(name)))
    return any(url and not connector_for_url(url).is_file for url in urls)


@cache
def _plugins() -> tuple[list[Connector], list[Message]]:
    """Returns the connectors of other packages, and an error for each entry point that cannot be used."""
    from importlib.metadata import entry_points

    loaded: list[Connector] = []
    errors = []
    for point in entry_points(group=ENTRY_POINTS):
        try:
            connector = point.load()()
            names, _ = {connector.name, *connector.schemes}, (connector.title, connector.dialect)
        except Exception as error:  # One broken package must not disable the other connectors.
            errors.append(Message("connectors.broken_plugin", plugin=point.value, reason=error))
            continue
        if taken := names & {name for each in (*_BUILT_IN, *loaded) for name in (each.name, *each.schemes)}:
            errors.append(Message("connectors.name_taken", plugin=point.value, name=min(taken)))
        else:
            loaded.append(connector)
    return loaded, errors
