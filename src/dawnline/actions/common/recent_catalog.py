"""The engine's own catalog, for a read that is made every second and may be a little behind the timer."""

import threading
import time

from dawnline.core.state.workflows import Catalog
from dawnline.engine.diagnosis.root_causes import Readers, readers_in
from dawnline.engine.loop.engine import Engine

_FRESH_SECONDS = 10


class RecentCatalog:
    """The published catalog lacks the timer's places, and a copy costs the engine's thread time for each workflow."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._published: Catalog | None = None
        self._copy, self._copied = Catalog(), 0.0
        self._readers: Readers = {}

    def read(self, engine: Engine) -> tuple[Catalog, Readers]:
        with self._lock:
            published = engine.catalog.latest
            if published is not self._published or time.monotonic() - self._copied > _FRESH_SECONDS:
                self._copy, self._copied = engine.look(lambda batch: batch.core.state.catalog.copy()), time.monotonic()
            if published is not self._published:
                self._published, self._readers = published, readers_in(self._copy)
            return self._copy, self._readers
