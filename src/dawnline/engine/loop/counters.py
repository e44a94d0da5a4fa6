"""Counts the engine's events for the metrics, and logs a line for each instance that ends."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from queue import SimpleQueue

from dawnline.core.state.history import Event
from dawnline.core.state.states import InstanceState
from dawnline.engine.loop.shared_catalog import SharedCatalog

log = logging.getLogger("dawnline.engine.tally")  # The manual shows this name, and log filters may use it.

ENDS = (InstanceState.SUCCESS, InstanceState.FAILED, InstanceState.CANCELLED, InstanceState.NOT_TRIGGERED)
WARNINGS = ("late", "deadline", "held", "suspended")

_COUNTED = frozenset({*ENDS, *WARNINGS})
_PAUSE_SECONDS = 0.1


class EngineCounters:
    """The engine only queues each batch's events. Another thread counts them."""

    def __init__(self, catalog: SharedCatalog) -> None:
        self.events: Counter[tuple[str, str]] = Counter()
        """By space and kind."""
        self.faults = 0
        self.last_batch = 0.0
        self._catalog = catalog
        self._batches: SimpleQueue[Sequence[Event] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._read, name="counters", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._batches.put(None)
        self._thread.join()

    def committed(self, events: Sequence[Event], now: float) -> None:
        self.last_batch = now
        if events:
            self._batches.put(events)

    def _read(self) -> None:
        while (events := self._batches.get()) is not None:
            for event in events:
                if event.kind in _COUNTED:
                    self._count(event)
            if self._batches.empty():
                time.sleep(_PAUSE_SECONDS)

    def _count(self, event: Event) -> None:
        if (workflow := self._catalog.latest.by_id.get(event.workflow or 0)) is None:
            return
        space, name = workflow.version.name
        self.events[space, event.kind] += 1
        if event.kind in ENDS and event.period is not None and log.isEnabledFor(logging.INFO):
            timetable = workflow.version.timetable
            slot = timetable.by_key(event.period) or timetable.unbounded.by_key(event.period)
            fields = {
                "event": "instance_ended",
                "space": space,
                "workflow": name,
                "bizdate": slot and slot.bizdate.isoformat(),
                "slot": slot and slot.at.isoformat(),
                "state": event.kind,
                "operation": event.operation,
                **(event.detail or {}),
            }
            which = f"id {fields['adhoc']}" if "adhoc" in fields else f"{fields['bizdate']} (slot {fields['slot']})"
            log.info("%s/%s for %s has ended: %s", space, name, which, event.kind, extra=fields)
