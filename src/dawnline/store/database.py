"""Opening the state database: a SQLite file, or a PostgreSQL database by its URL."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from dawnline.errors import InputError
from dawnline.extras import require_extra

Location = Path | URL

_OLDEST_POSTGRESQL = 14
_OLDEST_SQLITE = (3, 26)
_MIGRATING = int.from_bytes(b"dawnline")
_POSTGRESQL_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg", "postgresql+psycopg2")
_CONNECTION_DEFAULTS = {
    "application_name": "dawnline",
    # A host that vanishes sends no reset, and the system would take a quarter of an hour to give up on it.
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
_SESSION = (
    # A statement is planned once, perhaps while its table is tiny, and the plan is still used when the table is large.
    "SET enable_seqscan = off",
    "SET jit = off",
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
)


def postgresql_url(text: str) -> URL:
    """Errors never quote the text, because it may contain a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername.lower() not in _POSTGRESQL_SCHEMES or "@" in (url.host or ""):
        raise InputError(
            "DAWNLINE_DATABASE_URL is not a PostgreSQL URL; write postgresql://user:password@host:5432/database, "
            "with %40 for an @ in the password, or unset it to use SQLite"
        )
    require_extra("postgres", "state in PostgreSQL")
    return url.set(drivername="postgresql+psycopg")


def describe(location: Location) -> str:
    """Names the database without its password."""
    if isinstance(location, Path):
        return str(location)
    return str(URL.create("postgresql", location.username, None, location.host, location.port, location.database))


def connect(location: Location) -> Engine:
    """Every transaction sees one snapshot, and every commit is durable."""
    return _sqlite(location) if isinstance(location, Path) else _postgresql(location)


def open_database(location: Location, name: str | None = None) -> Engine:
    """Connects and upgrades the schema. `name` is the database's name in messages."""
    from dawnline.store.upgrade import migrate  # Alembic is slow to import, and a reader has no need of it.

    database, name = connect(location), name or describe(location)
    try:
        with for_writing(database).begin() as connection:
            if is_postgresql(connection):
                _check_server(connection, name)
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATING)))  # Several servers may be starting.
            migrate(connection, name)
    except DBAPIError as error:
        raise InputError(f"{name} cannot be opened: {first_line(error)}") from None
    return database


def for_writing(database: Engine) -> Engine:
    """A PostgreSQL snapshot cannot lock a row that changed after it began, and the lease's row always has."""
    return database.execution_options(isolation_level="READ COMMITTED") if is_postgresql(database) else database


def is_postgresql(database: Engine | Connection) -> bool:
    return database.dialect.name == "postgresql"


def first_line(error: BaseException) -> str:
    """Returns the database's own message, without the statement and its values."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _check_server(connection: Connection, name: str) -> None:
    if int((connection.dialect.server_version_info or (0,))[0]) < _OLDEST_POSTGRESQL:
        raise InputError(f"{name} is too old; Dawnline needs PostgreSQL {_OLDEST_POSTGRESQL} or newer")
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) not in ("UTF8", "SQL_ASCII"):
        raise InputError(f"{name} has the encoding {encoding}, which cannot hold every text; create it with UTF8")


def _sqlite(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Dawnline needs {'.'.join(map(str, _OLDEST_SQLITE))} "
            "or newer; use a Python from uv or conda-forge, which brings its own"
        )
    database = create_engine(URL.create("sqlite", database=str(path)), max_overflow=-1, hide_parameters=True)

    @event.listens_for(database, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # The driver would begin only before a write, and never before DDL.
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "busy_timeout = 30000"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(database, "begin")
    def begin(connection: Connection) -> None:
        connection.connection.cursor().execute("BEGIN")

    return database


def _postgresql(url: URL) -> Engine:
    url = url.set(query={**_CONNECTION_DEFAULTS, **url.query, "client_encoding": "utf8"})
    options = {"max_overflow": -1, "pool_pre_ping": True, "use_native_hstore": False, "hide_parameters": True}
    database = create_engine(url, isolation_level="REPEATABLE READ", **options)

    @event.listens_for(database, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("; ".join(_SESSION))
        connection.commit()

    return database
