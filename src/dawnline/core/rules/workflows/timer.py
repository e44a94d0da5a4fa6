"""Creates an instance for each slot that is due, once for each period, even if the clock goes back.

A step back that undoes a jump forward is a correction: instances that ran too early become stale, and run again
when they are due. After any other step back the clock is assumed to be wrong, and no slot fires a second time.
"""

import math
from heapq import heappop, heappush
from itertools import islice, takewhile

from dawnline.core.rules.tasks.progress import halt
from dawnline.core.rules.tasks.reset import open_scheduled_run, reset
from dawnline.core.rules.tasks.staleness import mark_whole
from dawnline.core.state.history import Event, Hold, HoldCause
from dawnline.core.state.instances import WRONG_CLOCK, Instance, InstanceKey
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Halt
from dawnline.core.state.task_subsets import never_asked_for
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Slot

MAX_MISSED = 1000
MAX_MISSED_SPAN = 7 * 86400
LATE = 300
"""A slot is missed if the timer reaches it this many seconds late: the machine slept or its clock jumped."""
NEVER = -(2**40)
FIRINGS_PER_BATCH = 100
"""Lets the first tasks at midnight start before ten thousand instances have been created."""
TOLERANCE = 5
"""A smaller step, in seconds, is no jump."""

_JUMPS_KEPT = 10
_SAME_SIZE = 60
"""Two jumps whose sizes differ by less than this many seconds cancel out."""


def last_due(timetable: Timetable, now: float) -> int:
    """Returns the key of the latest due slot. A timer that starts from this key fires nothing from the past."""
    slot = timetable.unbounded.possible.latest(now)
    return slot.key if slot else NEVER


def start_timer(state: SchedulerState) -> None:
    state.timer_since = state.now
    for workflow in state.catalog.by_id.values():
        if not state.timer_has_run or state.restored:
            _skip_past_slots(state, workflow)
        set_alarm(state, workflow)
    state.changes.timer_started = state.restored or not state.timer_has_run
    state.timer_has_run, state.restored = True, False


def _skip_past_slots(state: SchedulerState, workflow: LiveWorkflow) -> None:
    """Skips the slots from before the first server. Holds those after a restored backup, as they may have run."""
    timetable = workflow.version.timetable
    first, last = next(timetable.following(workflow.fired), None), timetable.latest(state.now)
    if state.timer_has_run and workflow.online and workflow.fires and first and last and first.key <= last.key:
        hold(state, workflow, first, last, "restore")
    advance(state, workflow, max(workflow.fired, last_due(timetable, state.now)))


def queue_due(state: SchedulerState, workflow: LiveWorkflow) -> None:
    """Queues a due workflow in the order in which its tasks would start. On a tie, no dependencies goes first."""
    version, inherited = workflow.version, state.inherited
    priorities = state.spaces[version.name.space].priority, version.spec.priority
    slot = next(version.timetable.following(workflow.fired), None) if inherited.has_deadline(workflow.id) else None
    deadline = inherited.deadline(workflow.id, slot) if slot else math.inf
    path = version.first_node.path + inherited.tail(workflow.id)
    heappush(state.due, ((*priorities, deadline, bool(version.spec.depends_on), -path), workflow.id))


def fire_due(state: SchedulerState) -> None:
    for _ in range(min(len(state.due), FIRINGS_PER_BATCH)):
        fire(state, state.catalog.by_id[heappop(state.due)[1]])


def fire(state: SchedulerState, workflow: LiveWorkflow, *, just_edited: bool = False) -> None:
    """Runs, holds or cancels the due slots. A slot that an edit has moved into the past is not missed."""
    if state.timer_since is None or not (workflow.online and workflow.fires):
        return
    timetable, policy = workflow.version.timetable, workflow.version.spec.missed
    coming = timetable.following(workflow.fired)
    due = list(islice(takewhile(lambda slot: slot.at.timestamp() <= state.now, coming), MAX_MISSED + 1))
    if len(due) > MAX_MISSED:
        newest = timetable.latest(state.now) or due[-1]
        hold(state, workflow, due[0], newest, "missed")
        if policy == "latest":
            _run(state, workflow, newest)
        advance(state, workflow, newest.key)
    elif due:
        on_time = state.timer_since if just_edited else max(state.timer_since, state.now - LATE)
        missed = [slot for slot in due[: -1 if policy == "latest" else None] if slot.at.timestamp() < on_time]
        if policy == "all" and needs_operator(missed):
            hold(state, workflow, missed[0], missed[-1], "missed")
        else:
            for slot in missed:
                if (instance := _run(state, workflow, slot)) and policy != "all":
                    halt(state, instance, Halt.MISSED)
        for slot in due[len(missed) :]:
            _run(state, workflow, slot)
        advance(state, workflow, due[-1].key)
    set_alarm(state, workflow)


def needs_operator(missed: list[Slot]) -> bool:
    """Whether the missed slots, oldest first, are too many or span too long to run automatically."""
    span = missed[-1].at.timestamp() - missed[0].at.timestamp() if missed else 0
    return len(missed) > MAX_MISSED or span >= MAX_MISSED_SPAN


def hold(state: SchedulerState, workflow: LiveWorkflow, first: Slot, last: Slot, cause: HoldCause) -> None:
    state.changes.holds.append(Hold(workflow.id, first.key, last.key, cause))
    detail = {"last": last.key, "cause": cause}
    state.changes.events.append(Event(state.now, "held", workflow.id, first.key, detail=detail))


def _run(state: SchedulerState, workflow: LiveWorkflow, slot: Slot) -> Instance | None:
    """Opens the scheduled run of a slot. Returns None if the run is not needed or has to wait."""
    key = InstanceKey(workflow.id, slot.key)
    instance = state.find(key)
    if instance is None:
        return None if key in state.inactive or state.history.was_deleted(key) else reset(state, workflow.version, slot)
    if instance.early_for is None and not never_asked_for(instance) and instance.covers(workflow.version, slot):
        return None  # Somebody has already run, cancelled or marked it.
    if not state.is_active(instance):
        return open_scheduled_run(state, instance, slot)
    instance.is_scheduled_run_pending = True
    state.changes.instances[instance] = None
    return None


def advance(state: SchedulerState, workflow: LiveWorkflow, fired: int) -> None:
    if fired != workflow.fired:
        workflow.fired = fired
        state.changes.workflows[workflow] = None


def set_alarm(state: SchedulerState, workflow: LiveWorkflow) -> None:
    fires = workflow.online and workflow.fires
    if fires and (slot := next(workflow.version.timetable.following(workflow.fired), None)):
        state.alarms.set(workflow, slot.at.timestamp())


def check_clock(state: SchedulerState, *, jumped: bool) -> None:
    """Compares `state.now` with the last reading. `jumped` means that a step forward was not real elapsed time."""
    clock, now = state.clock, state.now
    before, clock.last_read = clock.last_read, now
    if now < before - TOLERANCE:  # Store it, so that a restart does not handle this step again.
        state.changes.clock = clock
    if jumped and now > clock.latest + TOLERANCE and clock.latest:
        clock.jumps = [*clock.jumps, (clock.latest, now)][-_JUMPS_KEPT:]
    elif now < before - TOLERANCE and _is_correction(clock.jumps, before, now):
        clock.latest, clock.jumps = now, [(start, min(end, now)) for start, end in clock.jumps if start < now]
        state.timer_since = state.timer_since and min(state.timer_since, now)
        for workflow in state.catalog.by_id.values():
            _rewind(state, workflow)
    clock.latest = max(clock.latest, now)


def _is_correction(jumps: list[tuple[float, float]], before: float, now: float) -> bool:
    step, skipped = before - now, 0.0
    for start, end in reversed(jumps):
        skipped += end - start
        is_inside = start - TOLERANCE <= now <= end and step < skipped + _SAME_SIZE
        if is_inside or abs(step - skipped) < min(_SAME_SIZE, step / 10):
            return True
    return False


def _rewind(state: SchedulerState, workflow: LiveWorkflow) -> None:
    fired, due = workflow.fired, last_due(workflow.version.timetable, state.now)
    if fired <= due:
        return
    advance(state, workflow, due)
    if state.timer_since is not None:
        set_alarm(state, workflow)
    for period in state.history.periods(workflow.id, range(due + 1, fired + 1)):
        instance = state.find(InstanceKey(workflow.id, period))
        if instance is None:
            continue
        instance.is_scheduled_run_pending = False
        state.changes.instances[instance] = None
        # Keep the instances that an operator ran, marked or killed before their slot.
        if instance.early_for is None and instance.run.created >= instance.slot.at.timestamp():
            instance.early_for = WRONG_CLOCK
            mark_whole(state, instance)
            if state.is_active(instance) and not instance.begun and instance.key not in state.items:
                halt(state, instance, Halt.MISSED)
