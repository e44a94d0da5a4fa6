"""Decides which server's engine may write: the home's lock with SQLite, and a lease with PostgreSQL."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import Connection
from sqlalchemy import Engine as Database
from sqlalchemy.exc import SQLAlchemyError

from dawnline.errors import UnavailableError
from dawnline.messages import Message
from dawnline.store.database import first_line
from dawnline.store.queries import reads
from dawnline.store.scheduler import leases
from dawnline.store.scheduler.leases import LEASE_SECONDS, Server
from dawnline.store.schema.statements import Cursor

log = logging.getLogger(__name__)

_RENEW_SECONDS = 0.5


class NotLeadingError(UnavailableError):
    def __init__(self) -> None:
        super().__init__(Message("engine.not_leading"))


class Leadership:
    """With SQLite there is only one server, and it always leads."""

    term: int | None = 0
    """The generation of the lease while this server has it."""
    servers: tuple[Server, ...] = ()

    @property
    def is_shared(self) -> bool:
        return len(self.servers) > 1

    @property
    def leader(self) -> Server | None:
        """The leader, if it is another server."""
        return None

    def start(self, changed: Callable[[], None]) -> None:
        """`changed` is called, from any thread, whenever `term` or `is_shared` changes."""

    def stop(self) -> None:
        """Called after the engine has stopped."""

    def take_over(self, connection: Connection, term: int) -> None:
        """Starts the transaction that loads the state. No earlier transaction can commit after this."""

    def fence(self, cursor: Cursor, term: int) -> None:
        """Starts a transaction that may write, or raises if this server has lost the lease."""

    def confirm(self) -> None:
        """Checks the lease once more before tasks are started, because no transaction protects that step."""


class Lease(Leadership):
    """An engine without a timer leads only while no other home has served the database."""

    def __init__(self, database: Database, server: str, url: str, *, timer: bool) -> None:
        self.term = None
        self._database = database.execution_options(isolation_level="AUTOCOMMIT")
        self._server = server
        self._url = url
        self._timer = timer
        self._valid_until = 0.0
        self._identity: str | None = None
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def leader(self) -> Server | None:
        return next((each for each in self.servers if each.leads and each.id != self._server), None)

    def start(self, changed: Callable[[], None]) -> None:
        with self._database.connect() as connection:
            self._update(connection, is_first=True)
        self._thread = threading.Thread(target=self._run, args=(changed,), name="lease", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread is not None:
            self._thread.join()

    def take_over(self, connection: Connection, term: int) -> None:
        self.fence(Cursor(connection), term)
        leases.end_other_writers(connection)  # This server's last connection may have broken during a commit.

    def fence(self, cursor: Cursor, term: int) -> None:
        if term != self.term or not leases.fence(cursor, term):
            raise NotLeadingError

    def confirm(self) -> None:
        if time.monotonic() > self._valid_until:
            raise NotLeadingError

    def _run(self, changed: Callable[[], None]) -> None:
        is_failing = False
        while not self._stopping.wait(_RENEW_SECONDS if is_failing else 0):
            try:
                with self._database.connect() as connection:
                    while not self._stopping.wait(_RENEW_SECONDS):
                        before = self.term, self.is_shared
                        self._update(connection)
                        is_failing = False
                        if before != (self.term, self.is_shared):
                            changed()
                    self._step_down(connection)
                    leases.check_out(connection, self._server)
            except SQLAlchemyError as error:
                if not is_failing:
                    message = "the lease cannot be renewed or taken until the database answers: %s"
                    log.warning(message, first_line(error))
                is_failing = True

    def _update(self, connection: Connection, *, is_first: bool = False) -> None:
        begun, identity = time.monotonic(), reads.identity(connection)
        self._identity = self._identity or identity
        if identity != self._identity:  # This server missed a restore, so its home belongs to the old state.
            log.error("the database has been restored, so this server takes no more part; give it a new home")
            self.term, self.servers = None, ()
            self._stopping.set()
            return
        if self._timer or all(each.id == self._server for each in leases.servers(connection)):
            leases.check_in(connection, self._server, self._url)
            if self.term is None:
                # Only one process can use a home. So at the start, a lease of this home belongs to a dead server.
                term = leases.take(connection, self._server, even_own=is_first)
            else:
                term = self.term if leases.renew(connection, self.term) else None
        else:
            self._step_down(connection)
            term = None
        self.servers = tuple(leases.servers(connection))
        if term is not None:
            self._valid_until = begun + LEASE_SECONDS
        if term != self.term:
            _log_change(term)
        self.term = term

    def _step_down(self, connection: Connection) -> None:
        term, self.term = self.term, None
        if term is not None:
            leases.release(connection, term)
            _log_change(None)


def _log_change(term: int | None) -> None:
    fields = {"event": "leader_changed", "leads": term is not None, "term": term}
    log.info("this server %s", "no longer leads" if term is None else "now leads", extra=fields)
