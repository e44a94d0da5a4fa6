"""The copy of the workflows that `Engine.catalog` gives to other threads."""

import threading

from sqlalchemy import Connection

from dawnline.core.state.workflows import Catalog
from dawnline.store.catalog import read_catalog, revision
from dawnline.tasks.registry import task_type


class SharedCatalog:
    """The leader's engine publishes a copy after each commit that changes it. Other servers read the database."""

    def __init__(self) -> None:
        self.latest = Catalog()
        self._revision: int | None = -1
        """None while the engine publishes."""
        self._lock = threading.Lock()

    def publish(self, catalog: Catalog) -> None:
        with self._lock:
            self.latest, self._revision = catalog.copy(), None

    def withdraw(self) -> None:
        with self._lock:
            if self._revision is None:
                self._revision = -1

    def read(self, connection: Connection) -> Catalog:
        if self._revision is not None:
            stored = revision(connection)
            with self._lock:
                if self._revision is not None and stored > self._revision:
                    self.latest, self._revision = read_catalog(connection, task_type, self.latest), stored
        return self.latest
