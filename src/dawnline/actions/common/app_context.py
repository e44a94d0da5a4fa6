"""The services that actions use, and the caller of the current request."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy import Engine as Database

from dawnline.actions.access.rights import LOCAL_ADMIN, Caller
from dawnline.actions.common.draft_checks import DraftSource
from dawnline.actions.common.lineage_cache import LineageCache
from dawnline.actions.common.read_context import ReadContext
from dawnline.core.state.history import Event
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.forecasts.forecaster import Forecaster
from dawnline.engine.forecasts.models import Forecast
from dawnline.engine.loop.engine import Engine
from dawnline.engine.loop.transaction import Transaction
from dawnline.home import Home
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.retention import Retention
from dawnline.project.checks.checker import ProjectCheck, check_source
from dawnline.project.load.file_sources import MemorySource
from dawnline.project.parse_cache import ParseCache
from dawnline.store.database import Location, for_writing, is_postgresql
from dawnline.store.queries import audit

T = TypeVar("T")


@dataclass(frozen=True)
class AppContext:
    home: Home
    location: Location
    database: Database
    engine: Engine
    publishing: threading.Lock = field(default_factory=threading.Lock)
    """Held from the check of a publication until its commit, so that two changes cannot form a cycle."""
    forecaster: Forecaster = field(default_factory=Forecaster)
    lineage: LineageCache = field(default_factory=LineageCache)
    parse_caches: dict[str, ParseCache] = field(default_factory=dict)
    """The parse cache of each space, so that a check of the drafts loads only the files that have changed."""
    check_locks: dict[str, threading.Lock] = field(default_factory=dict)
    streams_seen: threading.Event = field(default_factory=threading.Event)
    """Set once this engine has asked Flink about each job. Until then, the stored job states may be out of date."""
    retention: Retention = field(default_factory=Retention)
    caller: Caller = LOCAL_ADMIN
    """Each request gets a copy of this context with its own caller."""
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the server is told to stop."""
    client_has_left: Callable[[], bool] = lambda: False

    def is_unwanted(self) -> bool:
        """Whether long work for this request should be cancelled."""
        return self.stopping.is_set() or self.client_has_left()

    @contextmanager
    def read_context(self, *, timer_lag: float | None = None) -> Iterator[ReadContext]:
        """For `timer_lag` see `Engine.catalog`."""
        # Ask the engine first, so that the database's snapshot is not older than the catalog.
        catalog = None if timer_lag is None else self.engine.catalog(timer_lag=timer_lag)
        with self.database.begin() as connection:
            catalog = catalog or self.engine.catalog(connection)
            yield ReadContext(connection, catalog, time.time(), self.engine.environment, self.caller)

    def check_drafts(
        self, context: ReadContext, space: str, unsaved: Mapping[str, bytes] | None = None
    ) -> ProjectCheck:
        """Checks all of a space's drafts, including hidden ones. `unsaved` files replace their drafts."""
        # One check of a space at a time: the next check can then use this check's cache.
        with self.check_locks.setdefault(context.space(space).name, threading.Lock()):
            drafts = DraftSource(context.connection, space)
            project = check_source(MemorySource(unsaved, drafts) if unsaved else drafts, self.parse_caches.get(space))
            self.parse_caches[space] = project.cache
            return project

    def forecast(self, subjects: Mapping[InstanceKey, Slot]) -> Forecast:
        return self.forecaster.forecast(self.engine, self.location, subjects)

    def note(self, transaction: Transaction, kind: str, /, **detail: object) -> None:
        """Writes an audit entry in the change's own commit. The admins of the `space` in `detail` can see it."""
        transaction.events.append(Event(transaction.now, kind, user=self.caller.name, detail=detail))

    def record(self, kind: str, /, **detail: object) -> None:
        """Like `note`, in a commit of its own."""
        event = Event(time.time(), kind, user=self.caller.name, detail=detail)
        self.write(lambda connection: audit.append(connection, event))

    def write(self, change: Callable[[Connection], T]) -> T:
        """Like `Engine.write`, but also for a server that does not lead. With SQLite only the engine may write."""
        if self.engine.leads or not is_postgresql(self.database):
            return self.engine.write(lambda transaction: change(transaction.connection))
        with for_writing(self.database).begin() as connection:
            return change(connection)
