"""A backup is a ZIP file. From either database it has the state as a SQLite file, which migrations can open."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel
from sqlalchemy import Engine as Database
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from dawnline import __version__
from dawnline.connectors.base.file_lock import claim_file
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.log_limit import compacted_content
from dawnline.home import Home
from dawnline.server.process.address import find_address
from dawnline.server.process.state_database import locate, open_state, refuse_newer_state
from dawnline.store.accounts.secrets import KEY_VARIABLE
from dawnline.store.copy import copy_state, count_rows
from dawnline.store.database import connect, first_line, is_postgresql, open_database
from dawnline.store.scheduler import leases
from dawnline.store.schema import tables as t

MANIFEST = "backup.json"

_QUIET_SECONDS = 2
_LONGEST_LOG_BYTES = 2**31


class Manifest(BaseModel):
    format: Literal[1] = 1
    version: str = __version__
    created: datetime
    workflows: int
    instances: int
    secrets: int = 0
    has_key: bool = True
    """Whether the file has the key that its secrets are sealed with."""
    engine_was_running: bool = False
    """So its unfinished work went on afterwards."""


def back_up(home: Home, file: Path, *, with_logs: bool, with_key: bool, note: Callable[[str], None]) -> Manifest:
    if file.exists() or not file.parent.is_dir():
        raise InputError(f"{file} exists, or its folder does not; name a new file")
    location = locate(home)
    if not (home.database.exists() or home.binding.exists()) and isinstance(location, Path):
        raise InputError(f"{home.root} has no state to back up; set DAWNLINE_HOME or DAWNLINE_DATABASE_URL")
    refuse_newer_state(home, location)
    home.create()
    for apart in (home.spaces / "warehouses").glob("*"):
        note(f"{apart} is the warehouse of a space with run_as. It is not in the backup; copy it apart.")
    database = open_state(home, location)
    with TemporaryDirectory(prefix=".dawnline-backup-", dir=file.parent) as folder:
        copy = Home(Path(folder))
        # With no SQL under way, the state shows no success whose rows the warehouse's copy lacks.
        with _warehouse_at_rest(home, note):
            created = datetime.now(UTC).replace(microsecond=0)
            snapshot(database, copy.database, with_logs=with_logs)
            for part in warehouse_files(home):
                shutil.copyfile(part, copy.root / part.name)
        is_served = _is_served(home, database)
        database.dispose()
        manifest, last_attempt = _describe(copy, created)
        manifest.engine_was_running = is_served
        manifest.has_key = with_key and home.secret_key.exists() and not os.environ.get(KEY_VARIABLE)
        # A later log would show, after a restore, that a new attempt with its id had been run.
        logs = [path for path in home.logs.glob("*/*.log") if int(path.stem) <= last_attempt] if with_logs else []
        draft = copy.root / "backup.zip"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, manifest.model_dump_json())
                _add(archive, copy, [copy.database, *warehouse_files(copy)])
                _add(archive, home, [home.token, home.secret_key] if manifest.has_key else [home.token])
                _add_logs(archive, home, logs)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    return manifest


def _is_served(home: Home, database: Database) -> bool:
    with database.begin() as connection:
        servers = leases.servers(connection) if is_postgresql(database) else ()
    return find_address(home) is not None or any(each.is_up for each in servers)


def snapshot(database: Database, path: Path, *, with_logs: bool = True) -> None:
    """The state as of one moment, as a SQLite file. Nothing waits for it."""
    try:
        with database.begin() as source:
            if with_logs and not is_postgresql(database):
                with closing(sqlite3.connect(path)) as target:
                    source.connection.backup(target)
                return
            copy = open_database(path)
            with copy.begin() as connection:
                copy_state(source, connection, without=() if with_logs else (t.log_piece,))
            copy.dispose()
    except (DBAPIError, sqlite3.Error) as error:
        raise UnavailableError(f"the state cannot be copied: {first_line(error)}") from None


def warehouse_files(home: Home) -> list[Path]:
    return [path for path in (home.warehouse, Path(f"{home.warehouse}.wal")) if path.exists()]


@contextmanager
def _warehouse_at_rest(home: Home, note: Callable[[str], None]) -> Iterator[None]:
    if not home.warehouse.exists():
        yield
        return
    notice = threading.Timer(_QUIET_SECONDS, note, ["Waiting for the tasks that are using the embedded warehouse."])
    notice.daemon = True
    notice.start()
    descriptor = claim_file(home.warehouse, threading.Event(), note)
    notice.cancel()
    assert descriptor is not None
    try:
        yield
    finally:
        os.close(descriptor)


def _describe(copy: Home, created: datetime) -> tuple[Manifest, int]:
    """Also the id of its last attempt."""
    database = connect(copy.database)
    with database.connect() as connection:
        workflows, instances, secrets = (count_rows(connection, each) for each in (t.definition, t.instance, t.secret))
        last_attempt: int = connection.execute(select(t.engine_state.c.attempt)).scalar_one()
    database.dispose()
    return Manifest(created=created, workflows=workflows, instances=instances, secrets=secrets), last_attempt


def _add(archive: ZipFile, home: Home, paths: list[Path]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # A home that has never served has no token.
            archive.write(path, path.relative_to(home.root))


def _add_logs(archive: ZipFile, home: Home, paths: list[Path]) -> None:
    """One may have been purged since, or have a hole of any length in its middle."""
    for path in paths:
        name = str(path.relative_to(home.root))
        with suppress(FileNotFoundError), path.open("rb") as file, archive.open(name, "w", force_zip64=True) as member:
            member.writelines(compacted_content(file.fileno(), _LONGEST_LOG_BYTES))
