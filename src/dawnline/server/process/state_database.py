"""Opens the database that holds a home's state, and refuses any other database.

Logs are named by attempt id, and a log proves that its attempt has run, so the logs must match the database. Also, a
command without DAWNLINE_DATABASE_URL would otherwise find an empty schedule and run finished work again.
"""

import json
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Engine as Database
from sqlalchemy.exc import DBAPIError

from dawnline.errors import InputError, NewerVersionError
from dawnline.execution.attempts.disk_space import check_disk_to_start
from dawnline.home import Home
from dawnline.server.process.settings import read_settings
from dawnline.store.database import Location, connect, describe, open_database, postgresql_url
from dawnline.store.queries import reads
from dawnline.store.upgrade import refuse_newer

_FORMAT_FILE = "format"
_FORMAT = b"1"
_ANOTHER_HOME = "set DAWNLINE_HOME to a new folder"


def locate(home: Home) -> Location:
    url = read_settings().database_url
    return postgresql_url(url) if url else home.database


def refuse_newer_home(home: Home) -> None:
    """Checks the version of the folder's layout. The database has its own version."""
    with suppress(FileNotFoundError):
        if (home.root / _FORMAT_FILE).read_bytes().strip() not in (b"", _FORMAT):
            raise NewerVersionError(home.root)


def refuse_newer_state(home: Home, location: Location) -> None:
    """Call this at the start of a command, before the command stops an engine or writes a file."""
    refuse_newer_home(home)
    for each in {location, home.database}:
        if not isinstance(each, Path) or each.exists():
            database = connect(each)
            try:
                with suppress(DBAPIError), database.connect() as connection:  # Opening it reports the error.
                    refuse_newer(connection, describe(each))
            finally:
                database.dispose()


def open_state(home: Home, location: Location) -> Database:
    refuse_newer_home(home)
    if home.restoring.exists():
        raise InputError(f"a restore into {home.root} is under way or was cut short; run `dawnline restore` again")
    bound = read_binding(home)
    if isinstance(location, Path) and bound:
        raise InputError(f"the state of {home.root} is in {bound['database']}; set DAWNLINE_DATABASE_URL to that")
    if not isinstance(location, Path) and home.database.exists() and has_state(open_database(home.database)):
        raise InputError(
            f"the state of {home.root} is in SQLite. To move it, run `dawnline backup FILE` without "
            f"DAWNLINE_DATABASE_URL, and then `dawnline restore FILE` with it; or {_ANOTHER_HOME}"
        )
    try:
        database = open_database(location)
    except InputError:
        if isinstance(location, Path):
            check_disk_to_start(home.root)
        raise
    with database.connect() as connection:
        identity, is_empty = reads.identity(connection), not reads.spaces(connection)
    if bound["identity"] != identity if bound else is_empty and home.logs.exists():
        raise InputError(
            f"{home.root} belongs with another state than that in {describe(location)}, which is new or was restored; "
            f"name the right database, restore a backup here, or {_ANOTHER_HOME}"
        )
    if not bound:
        bind(home, location, identity)
    if not (home.root / _FORMAT_FILE).exists():
        (home.root / _FORMAT_FILE).write_bytes(_FORMAT + b"\n")
    return database


def read_binding(home: Home) -> dict[str, str] | None:
    return json.loads(home.binding.read_text()) if home.binding.exists() else None


def bind(home: Home, location: Location, identity: str) -> None:
    if not isinstance(location, Path):
        draft = home.binding.with_suffix(".draft")
        draft.write_text(json.dumps({"identity": identity, "database": describe(location)}))
        draft.replace(home.binding)


def has_state(database: Database) -> bool:
    try:
        with database.connect() as connection:
            return bool(reads.spaces(connection))
    finally:
        database.dispose()
