"""Records an event when a deadline is expected to be missed, and another when it has been missed."""

import math
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import islice, takewhile
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.explain.fixes import describe_kind
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.history import Event
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Catalog, Version
from dawnline.engine.forecasts.models import Forecast, InstanceForecast
from dawnline.messages import Message, localize
from dawnline.model.dates.slots import Slot, parse_deadline
from dawnline.model.dates.wall_clock import DAY
from dawnline.store.queries import durations, event_log
from dawnline.store.scheduler import lookups
from dawnline.store.schema.stored_messages import encode_message

ROUND_SECONDS = 2
_LEAST_PAUSE = 15
_PAUSE_PER_SECOND = 10
"""So that forecasting takes at most a tenth of a core."""
_QUIET_PAUSE = 300
"""Forecast this often even without events, because time alone can make work late."""
_MOST_SLOTS = 1440
"""The most slots of one workflow in one round: a day of minutes. The latest are kept, as they are most at risk."""
_PATH_LINES = 12


class DueDeadline(NamedTuple):
    version: Version
    slot: Slot
    deadline: float

    @property
    def key(self) -> InstanceKey:
        return InstanceKey(self.version.workflow_id, self.slot.key)


class DeadlineMonitor:
    """Use it from one thread. The stored events show what has been reported, so any leader can take over."""

    def __init__(self, forecast: Callable[[Mapping[InstanceKey, Slot]], Forecast]) -> None:
        self._forecast = forecast
        self._catalog: Catalog | None = None
        self._watched: list[Version] = []
        self._settled: set[InstanceKey] = set()
        """The instances that have met their deadline, or have been reported."""
        self._checked = -math.inf
        self._next_deadline = -math.inf
        self._marker: tuple[int, ...] = ()
        self._forecast_at = self._next_forecast = -math.inf

    def follow(self, catalog: Catalog) -> bool:
        """Returns whether there is anything to watch."""
        if catalog is not self._catalog:
            self._catalog, self._next_deadline, self._settled = catalog, -math.inf, set()
            self._watched = [each for each in catalog.online_versions() if each.spec.deadline]
        return bool(self._watched)

    def has_passed_any(self, now: float) -> bool:
        return not self._checked <= now < self._next_deadline

    def missed(self, connection: Connection, now: float, record: Callable[[list[Event]], None]) -> None:
        since = self._checked if now - DAY < self._checked <= now else now - DAY
        passed = (
            due for version in self._watched for due in _due_deadlines(version, since, _last_slot_by(version, now))
        )
        unmet = (due for due in passed if not _is_settled(connection, due, "deadline"))
        missed = (due for due in unmet if deadline_applies(connection, due))
        record([Event(now, "deadline", *due.key[:2], detail={"deadline": due.deadline}) for due in missed])
        coming = (_next_due(version, now) for version in self._watched)
        self._checked, self._next_deadline = now, min((due.deadline for due in coming if due), default=math.inf)

    def to_forecast(self, connection: Connection, now: float) -> list[DueDeadline]:
        """The deadlines to forecast now: those of slots that are due, or else each workflow's next within a day."""
        if self._forecast_at <= now < self._next_forecast:
            return []
        marker = durations.change_marker(connection)
        if marker == self._marker and 0 <= now - self._forecast_at < _QUIET_PAUSE:
            return []
        self._marker, self._forecast_at, self._next_forecast = marker, now, now + _LEAST_PAUSE
        found = []
        for version in self._watched:
            if (first := _next_due(version, now)) and first.slot.at.timestamp() < now + DAY:
                found += _due_deadlines(version, now, now) or [first]
        self._settled &= {due.key for due in found}
        found = [due for due in found if due.key not in self._settled]
        for due in found:
            if _is_settled(connection, due, "late"):
                self._settled.add(due.key)
            elif deadline_applies(connection, due):  # One is enough. The others are checked only if they are late.
                return found
        return []

    def forecast(self, dues: list[DueDeadline]) -> Forecast:
        began = time.monotonic()
        try:
            return self._forecast({due.key: due.slot for due in dues})
        finally:
            self._next_forecast += _PAUSE_PER_SECOND * (time.monotonic() - began)

    def late(
        self, connection: Connection, dues: list[DueDeadline], forecast: Forecast, catalog: Catalog
    ) -> list[Event]:
        events = []
        for due in dues:
            result = forecast.instances[due.key]
            if not result.is_known or (result.ended is not None and result.ended <= due.deadline):
                continue
            if _is_settled(connection, due, "late"):
                self._settled.add(due.key)
            elif deadline_applies(connection, due):
                lines = _describe_path(forecast, result, catalog, due.version)
                path, codes = [localize(each, "en") for each in lines], [encode_message(each) for each in lines]
                detail = {"deadline": due.deadline, "expected": result.ended, "path": path, "path_codes": codes}
                events.append(Event(forecast.made, "late", *due.key[:2], detail=detail))
        return events


def _due(version: Version, slot: Slot) -> DueDeadline:
    return DueDeadline(version, slot, version.deadline(slot) or math.inf)


def _last_slot_by(version: Version, time: float) -> float:
    return parse_deadline(version.spec.deadline or "").last_slot_by(time, version.timetable.zone)


def _next_due(version: Version, time: float) -> DueDeadline | None:
    slot = next(version.timetable.after(_last_slot_by(version, time)), None)
    return _due(version, slot) if slot else None


def _due_deadlines(version: Version, since: float, last_slot: float) -> list[DueDeadline]:
    """Returns, in order, the deadlines after `since` of the slots up to `last_slot`."""
    latest = version.timetable.latest(last_slot)
    slots = islice(version.timetable.preceding(latest.key + 1), _MOST_SLOTS) if latest else ()
    return list(takewhile(lambda due: due.deadline > since, (_due(version, slot) for slot in slots)))[::-1]


def _is_settled(connection: Connection, due: DueDeadline, kind: str) -> bool:
    """Whether the deadline has been met, or has had an event of that kind."""
    succeeded = durations.first_success(connection, *due.key[:2])
    return (succeeded is not None and succeeded <= due.deadline) or event_log.has_event(connection, *due.key[:2], kind)


def deadline_applies(connection: Connection, due: DueDeadline) -> bool:
    """Whether the deadline applies: its instance is expected to run, and the workflow was online in time."""
    key, history = due.key, lookups.HistoryLookups(connection)
    first_online, last_online = durations.online_times(connection, key.workflow)
    if due.deadline <= last_online:
        return False
    if outcome := history.outcome(key, None):
        return outcome.instance_state is not InstanceState.CANCELLED
    timer, fired = durations.timer_of(connection, key.workflow)
    if due.version.fires_with(timer) and key.period <= fired:
        return False  # The timer has passed over it: it was offline or deleted, or is held with an alert of its own.
    return due.slot.at.timestamp() >= first_online and not history.was_deleted(key)


def _describe_path(forecast: Forecast, result: InstanceForecast, catalog: Catalog, reader: Version) -> list[str]:
    """Describes the critical path for an alert. Work in other spaces is not named."""
    lines: list[str] = []
    elsewhere = Message("forecasts.work_elsewhere")
    for obstacle in result.obstacles:
        is_own = all(catalog.by_id[each].version.name.space == reader.name.space for each in obstacle.workflows)
        lines.append(obstacle.message if is_own else describe_kind(obstacle.kind, elsewhere))
    for step in forecast.path(result):
        version = catalog.by_id[step.workflow].version
        name = describe_instance(version, step.slot) + f": {step.task}"
        name = name if version.name.space == reader.name.space else elsewhere
        start, end = (datetime.fromtimestamp(each, reader.timetable.zone) for each in (step.started, step.ended))
        lines.append(name + f" {start:%H:%M}-{end:%H:%M}")
    half = _PATH_LINES // 2
    return lines if len(lines) <= _PATH_LINES else [*lines[:half], "...", *lines[-half:]]
