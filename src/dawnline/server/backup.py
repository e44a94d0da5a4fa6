"""Backs up and restores a home without a running engine.

A backup is a ZIP file. It holds the state as a SQLite file, whichever database the home uses, so migrations can open
it. A restore moves the files that it replaces to a new folder, and never removes them.
"""

import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError
from sqlalchemy import Engine as Database
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from dawnline import __version__
from dawnline.connectors.base.file_lock import claim_file
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.attempt import AttemptFiles
from dawnline.execution.attempts.log_limit import compacted_content
from dawnline.home import Home
from dawnline.server.process.address import find_address
from dawnline.server.process.startup import take_over
from dawnline.server.process.state_database import bind, has_state, locate, open_state, read_binding, refuse_newer_state
from dawnline.store.accounts.secrets import KEY_VARIABLE
from dawnline.store.copy import copy_state, count_rows, detach_restored, hold_unfinished
from dawnline.store.database import connect, describe, first_line, for_writing, is_postgresql, open_database
from dawnline.store.queries import reads
from dawnline.store.scheduler import leases
from dawnline.store.schema import tables as t

_MANIFEST = "backup.json"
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
    """Whether the backup has the key that its secrets are encrypted with."""
    engine_was_running: bool = False
    """If so, the unfinished work in the backup may have continued afterwards."""


def back_up(home: Home, file: Path, *, with_logs: bool, with_key: bool, note: Callable[[str], None]) -> Manifest:
    if file.exists() or not file.parent.is_dir():
        raise InputError(f"{file} exists, or its folder does not; name a new file")
    location = locate(home)
    if not (home.database.exists() or home.binding.exists()) and isinstance(location, Path):
        raise InputError(f"{home.root} has no state to back up; set DAWNLINE_HOME or DAWNLINE_DATABASE_URL")
    refuse_newer_state(home, location)
    home.create()
    for warehouse in (home.spaces / "warehouses").glob("*"):
        note(f"{warehouse} is the warehouse of a space with run_as. It is not in the backup; copy it separately.")
    database = open_state(home, location)
    with TemporaryDirectory(prefix=".dawnline-backup-", dir=file.parent) as folder:
        copy = Home(Path(folder))
        # Lock the warehouse, so that the copied state has no success whose rows are missing from the copied warehouse.
        with _locking_warehouse(home, note):
            created = datetime.now(UTC).replace(microsecond=0)
            _snapshot(database, copy.database, with_logs=with_logs)
            for part in _warehouse_files(home):
                shutil.copyfile(part, copy.root / part.name)
        with database.begin() as connection:
            servers = leases.servers(connection) if is_postgresql(database) else ()
        is_served = find_address(home) is not None or any(each.is_up for each in servers)
        database.dispose()
        manifest, last_attempt = _describe(copy, created)
        manifest.engine_was_running = is_served
        manifest.has_key = with_key and home.secret_key.exists() and not os.environ.get(KEY_VARIABLE)
        # Leave out later logs. After a restore, such a log would mark a new attempt with the same id as started.
        logs = [path for path in home.logs.glob("*/*.log") if int(path.stem) <= last_attempt] if with_logs else []
        draft = copy.root / "backup.zip"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                archive.writestr(_MANIFEST, manifest.model_dump_json())
                keys = [home.token, home.secret_key] if manifest.has_key else [home.token]
                for path in (copy.database, *_warehouse_files(copy), *keys):
                    with suppress(FileNotFoundError):  # A home that has never served has no token.
                        archive.write(path, path.name)
                for path in logs:
                    _add_log(archive, path, str(path.relative_to(home.root)))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    return manifest


def _snapshot(database: Database, path: Path, *, with_logs: bool = True) -> None:
    """Copies the state at one moment to a SQLite file, without blocking writers."""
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


def _warehouse_files(home: Home) -> list[Path]:
    return [path for path in (home.warehouse, Path(f"{home.warehouse}.wal")) if path.exists()]


@contextmanager
def _locking_warehouse(home: Home, note: Callable[[str], None]) -> Iterator[None]:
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
    """Returns the copy's manifest and the id of its last attempt."""
    database = connect(copy.database)
    with database.connect() as connection:
        workflows, instances, secrets = (count_rows(connection, each) for each in (t.definition, t.instance, t.secret))
        last_attempt: int = connection.execute(select(t.engine_state.c.attempt)).scalar_one()
    database.dispose()
    return Manifest(created=created, workflows=workflows, instances=instances, secrets=secrets), last_attempt


def _add_log(archive: ZipFile, path: Path, name: str) -> None:
    """Adds a log, which may have been purged meanwhile, or may be a sparse file with a very large hole."""
    with suppress(FileNotFoundError), path.open("rb") as file, archive.open(name, "w", force_zip64=True) as member:
        member.writelines(compacted_content(file.fileno(), _LONGEST_LOG_BYTES))


class RestoreResult(NamedTuple):
    manifest: Manifest
    database: str
    replaced: Path | None
    """The folder that holds the replaced files."""
    held_instances: int
    paused_operations: int


def restore_backup(home: Home, file: Path, *, force: bool) -> RestoreResult:
    location, manifest = locate(home), _read_manifest(file)
    refuse_newer_state(home, location)
    home.create()
    with take_over(home):
        if AttemptFiles(home).has_running():
            raise InputError("tasks of this home are still running; wait for their end, or kill them first")
        target = None if isinstance(location, Path) else open_database(location)
        if target is None and (bound := read_binding(home)) and not force:
            raise InputError(
                f"the state of {home.root} is in {bound['database']}; set DAWNLINE_DATABASE_URL to that or, "
                "to move to SQLite, stop all its servers and add --force"
            )
        is_occupied = has_state(target) if target else home.database.exists() and _holds_anything(home.database)
        if is_occupied and not force:
            raise InputError(f"{describe(location)} already has workflows; add --force to replace them")
        aside = home.root / f"replaced-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
        with _staging(home) as copy:
            source, identity = _unpack(file, copy)
            held, paused = 0, 0
            if manifest.engine_was_running or is_occupied:  # In both cases, work may have continued after the backup.
                with source.begin() as connection:
                    held, paused = hold_unfinished(connection)
            if target:
                _load(source, target, aside / "postgresql.db" if is_occupied else None)
            source.dispose()
        _swap(home, copy, aside, with_state=target is None)
        bind(home, location, identity)
        shutil.rmtree(copy.root)
    return RestoreResult(manifest, describe(location), aside if aside.exists() else None, held, paused)


@contextmanager
def _staging(home: Home) -> Iterator[Home]:
    """A refusal removes the staging folder. After any other failure it stays, and keeps the home from opening."""
    was_cut_short = home.restoring.exists()
    shutil.rmtree(home.restoring, ignore_errors=True)
    home.restoring.mkdir()
    try:
        yield Home(home.restoring)
    except InputError:
        if not was_cut_short:
            shutil.rmtree(home.restoring)
        raise


def _read_manifest(file: Path) -> Manifest:
    try:
        with ZipFile(file) as archive:
            return Manifest.model_validate_json(archive.read(_MANIFEST))
    except (BadZipFile, KeyError, zlib.error):
        raise InputError(f"{file} is not a whole backup; name a file that `dawnline backup` wrote") from None
    except ValidationError:
        raise InputError(f"{file} is a backup by a newer version of Dawnline; upgrade Dawnline to restore it") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None


def _holds_anything(path: Path) -> bool:
    try:
        return has_state(open_database(path))
    except InputError:  # A damaged file counts as state, and must not stop the restore.
        return True


def _unpack(file: Path, copy: Home) -> tuple[Database, str]:
    """Returns the unpacked state and its new identity."""
    try:
        with ZipFile(file) as archive:
            archive.getinfo(copy.database.name)
            archive.extractall(copy.root)
    except (BadZipFile, KeyError, zlib.error, EOFError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    except OSError as error:
        raise InputError(f"{file} cannot be unpacked in {copy.root}: {error.strerror}") from None
    for private in (copy.token, copy.secret_key):
        if private.exists():
            private.chmod(0o600)
    source = open_database(copy.database, name=str(file))
    with source.begin() as connection:
        detach_restored(connection)
        return source, reads.identity(connection)


def _load(source: Database, target: Database, keep: Path | None) -> None:
    """Copies in one transaction, which locks the lease's row so that no server can become the leader."""
    with source.begin() as reading, for_writing(target).begin() as writing:
        writing.execute(select(t.lease).with_for_update())
        if running := [each.url for each in leases.servers(writing) if each.is_up or each.leads]:
            raise InputError(f"servers are using this database, at {', '.join(running)}; stop them first")
        if keep:
            keep.parent.mkdir()
            _snapshot(target, keep)
        copy_state(reading, writing)
        leases.start_over(writing)
    target.dispose()


def _swap(home: Home, copy: Home, aside: Path, *, with_state: bool) -> None:
    state = [Path(f"{home.database}{suffix}") for suffix in ("", "-wal", "-shm")]
    key = [home.secret_key] if copy.secret_key.exists() else []  # Else keep the key: it may have been copied here.
    for path in (*state, *key, home.binding, home.token, home.logs, home.attempts, *_warehouse_files(home)):
        if path.exists():
            aside.mkdir(exist_ok=True)
            path.rename(aside / path.name)
    new_state = [copy.database] if with_state else []
    for path in (copy.logs, copy.token, copy.secret_key, *_warehouse_files(copy), *new_state):
        if path.exists():
            path.replace(home.root / path.name)
