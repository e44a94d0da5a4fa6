"""Estimates the durations of tasks from their recent runs."""

from collections import defaultdict
from itertools import islice
from statistics import median
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.core.state.instances import Attempt, TaskRun
from dawnline.core.state.states import Cause
from dawnline.core.state.workflows import Version
from dawnline.model.dates.wall_clock import DAY
from dawnline.store.queries import durations
from dawnline.tasks.registry import task_type

RECENT_INSTANCES = 10
_SHORTEST_SECONDS = 1.0
_OVERRUN = 1.25
"""An attempt that already runs longer than all recent ones is assumed to need 25% more time."""


class _Sample(NamedTuple):
    seconds: float
    waited: float
    """From the first poll to the end."""
    after_slot: float | None
    """When it ended, if the timer ran it."""


class DurationStatistics:
    def __init__(self, connection: Connection, now: float) -> None:
        self.unknown: set[tuple[int, str]] = set()
        """The tasks that have no recent success."""
        self._connection = connection
        self._now = now
        self._samples: dict[int, dict[str, list[_Sample]]] = {}

    def simulate_attempt(self, attempt: Attempt) -> SimulatedResult:
        """Every attempt succeeds. The seconds count from its start, which may be past."""
        task, samples = attempt.task, self._of(attempt.task)
        if attempt.stopping:
            return SimulatedResult(0, "error")
        if not samples:
            self.unknown.add((task.instance.key.workflow, task.node.key))
        elapsed = self._now - attempt.started
        if task.node.polling and (left := _arrival(attempt, samples) - attempt.started) > 1:
            # Simulate only one more poll, at the expected time.
            task.node.polling = task.node.polling._replace(every=left)
            return SimulatedResult(0, "not_yet")
        longer = [each.seconds for each in samples if each.seconds > elapsed]
        return SimulatedResult(median(longer) if longer else max(elapsed * _OVERRUN, _SHORTEST_SECONDS))

    def usual_delay(self, version: Version) -> float | None:
        """Returns how long after its slot an external trigger usually starts a workflow without a timer, if so."""
        latest = version.timetable.latest(self._now)
        slots = list(islice(version.timetable.preceding(latest.key), RECENT_INSTANCES // 2)) if latest else []
        if not slots:
            return None
        delays = durations.recent_delays(self._connection, version.workflow_id, slots[-1].key, slots[0].key)
        prompt = [each for each in delays if abs(each) < DAY]
        return median(prompt) if 2 * len(prompt) > len(slots) else None

    def _of(self, task: TaskRun) -> list[_Sample]:
        workflow = task.instance.key.workflow
        if workflow not in self._samples:
            samples = self._samples[workflow] = defaultdict(list)
            first_polls: dict[tuple[int, int, str], float] = {}
            for row in durations.recent_attempts(self._connection, workflow, RECENT_INSTANCES):
                run = row.instance_id, row.run, row.task
                if row.cause == Cause.NOT_YET:
                    first_polls.setdefault(run, row.started)
                elif row.cause is None:
                    after_slot = row.ended - row.slot if row.scheduled and not row.scope else None
                    waited = row.ended - first_polls.pop(run, row.started)
                    samples[row.task].append(_Sample(row.ended - row.started, waited, after_slot))
        return self._samples[workflow][task.node.key]


def _arrival(attempt: Attempt, samples: list[_Sample]) -> float:
    """Estimates the start of the last poll. A file arrives at its usual time; a job takes its usual duration."""
    task = attempt.task
    if task_type(task.node.spec.type).awaits_event:
        times = [each.after_slot - each.seconds for each in samples if each.after_slot is not None]
        return task.instance.slot.at.timestamp() + median(times) if times else 0
    since = task.deferral.since if task.deferral else attempt.started
    return since + median(each.waited - each.seconds for each in samples) if samples else 0
