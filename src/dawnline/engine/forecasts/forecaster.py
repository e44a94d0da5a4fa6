"""Forecasts are made in a process of their own, one at a time, so that none holds up the engine."""

import os
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from dawnline.core.state.instances import InstanceKey
from dawnline.engine.forecasts.models import Forecast, ForecastRequest
from dawnline.engine.loop.batch import BatchView, EngineQuery
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.store.database import Location, connect
from dawnline.store.queries import durations
from dawnline.subprocess_call import call_in_subprocess

if TYPE_CHECKING:
    from dawnline.engine.loop.engine import Engine

_FRESH_SECONDS = 30
_LONGEST_SECONDS = 300
_NICENESS = 10


class _PrepareRequest(EngineQuery[tuple[tuple[int, ...], ForecastRequest]]):
    subjects: Mapping[InstanceKey, Slot]
    environment: str | None

    def read(self, view: BatchView) -> tuple[tuple[int, ...], ForecastRequest]:
        state = view.state
        settings = dict(state.workers), state.default_queue, state.timer_since, self.environment
        return durations.change_marker(view.connection), ForecastRequest(self.subjects, *settings)


class Forecaster:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[tuple[int, ...], ForecastRequest, Forecast] | None = None

    def forecast(self, engine: "Engine", location: Location, subjects: Mapping[InstanceKey, Slot]) -> Forecast:
        """Reuses the last forecast if it is newer than this call, or is recent and nothing has happened since."""

        asked = time.time()
        with self._lock:
            marker, request = engine.ask(_PrepareRequest(subjects, engine.environment))
            if self._last:
                then, before, forecast = self._last
                is_current = forecast.made >= asked or (then == marker and asked - forecast.made < _FRESH_SECONDS)
                if is_current and before[1:] == request[1:] and subjects.keys() <= before.subjects.keys():
                    return forecast
            forecast = call_in_subprocess(
                Message("errors.work_forecast"), _make, location, request, patience=_LONGEST_SECONDS
            )
            self._last = marker, request, forecast
            return forecast


def _make(location: Location, request: ForecastRequest) -> Forecast:
    from dawnline.engine.forecasts.simulation import make_forecast  # The server has no need of the simulator.

    os.nice(_NICENESS)
    with connect(location).begin() as connection:
        return make_forecast(connection, request, time.time())
