"""Putting a backup into a home and its database. What that replaces is moved aside, never removed."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError
from sqlalchemy import Engine as Database
from sqlalchemy import select

from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import AttemptFiles
from dawnline.home import Home
from dawnline.server.backup.create import MANIFEST, Manifest, snapshot, warehouse_files
from dawnline.server.process.home_lock import take_over
from dawnline.server.process.state_database import bind, has_state, locate, read_binding, refuse_newer_state
from dawnline.store.copy import copy_state, disown, hold_unfinished
from dawnline.store.database import describe, for_writing, open_database
from dawnline.store.queries import reads
from dawnline.store.scheduler import leases
from dawnline.store.schema import tables as t


class RestoreResult(NamedTuple):
    manifest: Manifest
    database: str
    replaced: Path | None
    """The folder with what was there before."""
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
            if manifest.engine_was_running or is_occupied:  # Either way, the state went on after the backup.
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
    """A refusal within has changed nothing. After anything else, the folder keeps the home from being opened."""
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
            return Manifest.model_validate_json(archive.read(MANIFEST))
    except (BadZipFile, KeyError, zlib.error):
        raise InputError(f"{file} is not a whole backup; name a file that `dawnline backup` wrote") from None
    except ValidationError:
        raise InputError(f"{file} is a backup by a newer version of Dawnline; upgrade Dawnline to restore it") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None


def _holds_anything(path: Path) -> bool:
    try:
        return has_state(open_database(path))
    except InputError:  # A damaged file is a reason to restore.
        return True


def _unpack(file: Path, copy: Home) -> tuple[Database, str]:
    """The state, and its new identity."""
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
        disown(connection)
        return source, reads.identity(connection)


def _load(source: Database, target: Database, keep: Path | None) -> None:
    """In one transaction, which holds the lease's row so that no server can begin to lead."""
    with source.begin() as reading, for_writing(target).begin() as writing:
        writing.execute(select(t.lease).with_for_update())
        if running := [each.url for each in leases.servers(writing) if each.is_up or each.leads]:
            raise InputError(f"servers are using this database, at {', '.join(running)}; stop them first")
        if keep:
            keep.parent.mkdir()
            snapshot(target, keep)
        copy_state(reading, writing)
        leases.start_over(writing)
    target.dispose()


def _swap(home: Home, copy: Home, aside: Path, *, with_state: bool) -> None:
    state = [Path(f"{home.database}{suffix}") for suffix in ("", "-wal", "-shm")]
    key = [home.secret_key] if copy.secret_key.exists() else []  # Otherwise it may have been copied here on purpose.
    for path in (*state, *key, home.binding, home.token, home.logs, home.attempts, *warehouse_files(home)):
        if path.exists():
            aside.mkdir(exist_ok=True)
            path.rename(aside / path.name)
    for path in (
        copy.logs,
        copy.token,
        copy.secret_key,
        *warehouse_files(copy),
        *([copy.database] if with_state else []),
    ):
        if path.exists():
            path.replace(home.root / path.name)
