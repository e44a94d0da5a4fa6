"""Handles a clock that goes back.

A step back that undoes a jump forward is a correction: instances that ran too early become stale, and run again
when they are due. After any other step back the clock is assumed to be wrong, and no slot fires a second time.
"""

from dawnline.core.rules.tasks.progress import halt
from dawnline.core.rules.tasks.staleness import mark_whole
from dawnline.core.rules.workflows import timer
from dawnline.core.state.instances import WRONG_CLOCK, InstanceKey
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Halt
from dawnline.core.state.workflows import LiveWorkflow

TOLERANCE = 5
"""A smaller step, in seconds, is no jump."""

_JUMPS_KEPT = 10
_SAME_SIZE = 60
"""Two jumps whose sizes differ by less than this many seconds cancel out."""


def notice(state: SchedulerState, *, jumped: bool) -> None:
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
    fired, due = workflow.fired, timer.last_due(workflow.version.timetable, state.now)
    if fired <= due:
        return
    timer.advance(state, workflow, due)
    if state.timer_since is not None:
        timer.set_alarm(state, workflow)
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
