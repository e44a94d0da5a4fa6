"""Purges log files without an engine, because an engine cannot start on a full disk."""

import time
from contextlib import suppress

from filelock import FileLock, Timeout
from sqlalchemy import URL, StaticPool, create_engine
from sqlalchemy import Engine as Database
from sqlalchemy.exc import DBAPIError

from dawnline.actions.admin.purge import PurgeRequest, PurgeResult, purge_log_files
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import AttemptFiles
from dawnline.home import Home
from dawnline.server.process.settings import read_settings
from dawnline.server.process.state_database import locate, open_state, read_binding, refuse_newer_home
from dawnline.store.database import first_line
from dawnline.store.upgrade import refuse_newer


def purge_offline(home: Home, request: PurgeRequest) -> PurgeResult:
    """Does nothing if an engine holds the home's lock."""
    done, keep = PurgeResult(dry_run=request.dry_run), request.applied_to(read_settings().retention)
    before = time.time() - min(keep.logs, keep.history)
    if before > 0 and home.logs.exists():
        with suppress(Timeout), FileLock(home.lock, timeout=0):
            database = _open(home)
            try:
                purge_log_files(home, database, before, AttemptFiles(home).stored_ids, done)
            except DBAPIError as error:
                raise InputError(
                    f"the disk of {home.root} is full, and its state is unreadable: {first_line(error)}"
                ) from None
            finally:
                database.dispose()
    return done


def _open(home: Home) -> Database:
    location = locate(home)
    if location != home.database or read_binding(home) or home.restoring.exists() or not home.database.exists():
        return open_state(home, location)
    refuse_newer_home(home)
    database = create_engine(URL.create("sqlite", database=str(home.database)), poolclass=StaticPool)
    with database.connect() as connection:
        # In this mode SQLite keeps the index of its write-ahead log in memory, so reading needs no free disk space.
        connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")
        refuse_newer(connection, str(home.database))
    return database
