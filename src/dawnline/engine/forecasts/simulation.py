"""Makes a forecast: the real core continues from the stored state, on a virtual clock."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from sqlalchemy import Connection

from dawnline.core.explain.fixes import explain
from dawnline.core.explain.root_causes import ReasonKind, WhyTarget, why
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.scheduler import Scheduler
from dawnline.core.simulation.simulator import Simulation
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.limits import LOCAL
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.engine.forecasts.critical_paths import CriticalPaths
from dawnline.engine.forecasts.duration_statistics import DurationStatistics
from dawnline.engine.forecasts.models import Forecast, ForecastNote, ForecastRequest, InstanceForecast
from dawnline.engine.forecasts.simulated_history import SimulatedHistory
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import DAY

MAX_ATTEMPTS = 400_000
MAX_BACKFILL_ATTEMPTS = 20_000
"""Backfills have the lowest priority, so they are left out after this many tasks."""

_OBSTACLES_KEPT = 5
_UNKNOWABLE = (ReasonKind.MISSING, ReasonKind.DATASETS)


def project(connection: Connection, request: ForecastRequest, now: float) -> Forecast:
    history, durations = SimulatedHistory(connection, now), DurationStatistics(connection, now)
    simulation = Simulation(history, durations.behave, request.workers.get(LOCAL, 0), now)
    state = simulation.core.state
    stored = state.counters.instance
    simulation.adopt_attempts()
    simulation.do(partial(_serve, request))
    # An instance that has not ended a day after the last slot counts as stuck, unless its deadline is later.
    until = max([now, *(slot.at.timestamp() for slot in request.subjects.values())]) + DAY
    for time, version, slot in _requests(state, durations, until):
        simulation.plan(max(time, now), partial(_request, version, slot))
    forecast = Forecast(now)
    is_whole = _run(simulation, history, request, until, forecast.notes)
    paths = CriticalPaths(state, history, now)
    for key, slot in request.subjects.items():
        deadline = state.catalog.by_id[key.workflow].version.deadline(slot) or until
        forecast.instances[key] = _instance_forecast(
            state, paths, WhyTarget(key, slot), is_whole and deadline <= until, stored
        )
    forecast.legs = paths.legs
    forecast.untimed = Counter(workflow for workflow, _ in durations.unknown)
    if request.timer_since is None:
        forecast.notes.append(ForecastNote(Message("forecasts.no_server")))
    return forecast


def _serve(request: ForecastRequest, core: Scheduler) -> None:
    for space in list(core.state.spaces.values()):
        core.configure(space.for_environment(request.environment))
    core.set_workers(request.workers, request.default_queue)
    core.start_timer()
    core.state.timer_since = request.timer_since or core.state.timer_since


def _requests(
    state: SchedulerState, durations: DurationStatistics, until: float
) -> Iterator[tuple[float, Version, Slot]]:
    """When something outside, such as another scheduler, will start the workflows that the timer does not."""
    for version in state.catalog.online_versions():
        is_timed = state.catalog.by_id[version.workflow_id].fires
        if is_timed or version.spec.on_datasets or (delay := durations.usual_delay(version)) is None:
            continue
        for slot in takewhile(lambda slot: slot.at.timestamp() < until, version.timetable.after(state.now - DAY)):
            yield slot.at.timestamp() + max(delay, 0), version, slot


def _request(version: Version, slot: Slot, core: Scheduler) -> None:
    if core.state.find(InstanceKey(version.workflow_id, slot.key)) is None:
        reset(core.state, version, slot)


def _run(
    simulation: Simulation,
    history: SimulatedHistory,
    request: ForecastRequest,
    until: float,
    notes: list[ForecastNote],
) -> bool:
    """Simulates until the subjects have ended. Returns False if there was too much to simulate."""
    state, first = simulation.core.state, simulation.core.state.counters.attempt
    awaited = sorted(request.subjects, key=lambda key: request.subjects[key].at.timestamp())
    of_backfills = 0
    while True:
        while awaited and _has_ended(state, awaited[-1]):
            awaited.pop()
        if not awaited or (soonest := simulation.next_time) is None or soonest > until:
            return True
        if state.counters.attempt - first > MAX_ATTEMPTS:
            notes.append(ForecastNote(Message("forecasts.cut_short", count=MAX_ATTEMPTS)))
            return False
        history.now = simulation.now = max(simulation.now, soonest)
        changes = simulation.step()
        of_backfills += sum(len(each.tasks) for each in changes.instances if each.over and not each.run.scheduled)
        if of_backfills > MAX_BACKFILL_ATTEMPTS:
            of_backfills = 0
            for operation in [each for each in state.operations.values() if each.is_bulk and not each.paused]:
                simulation.core.steer("pause", operation.id, "forecast")
                message = Message("forecasts.operation_left_out", id=operation.id, count=MAX_BACKFILL_ATTEMPTS)
                notes.append(ForecastNote(message, operation.id))


def _has_ended(state: SchedulerState, key: InstanceKey) -> bool:
    outcome = None if key in state.active else state.outcome(key, None)
    return outcome is not None and outcome.early_for is None and not state.planned_by(key)


def _instance_forecast(
    state: SchedulerState, paths: CriticalPaths, subject: WhyTarget, is_whole: bool, stored: int
) -> InstanceForecast:
    """Instances with an id above `stored` are the forecast's own."""
    instance = state.find(subject.key)
    if instance and instance.state is InstanceState.SUCCESS and instance.early_for is None:
        return InstanceForecast(instance.run.ended, paths.to_end_of(instance))
    reasons = why(state, subject)
    needing = [
        each for each in reasons if each.needs_operator or (each.kind is ReasonKind.NO_WORKER and not each.holders)
    ]
    # An instance that the timer does not run may still be requested.
    certain = [each for each in needing if each.kind not in _UNKNOWABLE or each.workflow.fires]
    space = state.catalog.by_id[subject.key.workflow].version.name.space
    shown = (certain or needing or reasons)[:_OBSTACLES_KEPT]
    explanations = (explain(each, space) for each in shown)
    obstacles = tuple(each._replace(instance=None) if (each.instance or 0) > stored else each for each in explanations)
    return InstanceForecast(None, None, obstacles, is_known=bool(certain) or (is_whole and not needing))
