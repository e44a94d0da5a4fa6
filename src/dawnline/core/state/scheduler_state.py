"""Everything that the core holds in memory, and the bookkeeping that all its rules share."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from itertools import count

from dawnline.core.state.dependencies import ALL_PERIODS, Need, UpstreamState, best_runs, outcome_of, previous_needs
from dawnline.core.state.history import Changes, Event, History, SavedState
from dawnline.core.state.instances import Attempt, Input, Instance, InstanceKey, Order, TaskRun
from dawnline.core.state.operations import Operation, PlanItem
from dawnline.core.state.queues import InheritedPriorities, ReadyQueue, Timers, Work
from dawnline.core.state.states import LOCAL, ItemState, Limit, TaskState
from dawnline.core.state.workflows import Catalog, LiveWorkflow, TaskNode, Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import WAREHOUSE

Waiter = Instance | TaskRun | PlanItem


class SchedulerState:
    def __init__(self, history: History, snapshot: SavedState, workers: int, now: float) -> None:
        self.history = history
        self.now = now
        self.workers = {LOCAL: workers}
        """How many tasks can run at once, by queue."""
        self.default_queue = LOCAL
        self.counters = snapshot.counters
        self.spaces = {space.name: space for space in snapshot.spaces}
        self.catalog = Catalog(snapshot.workflows)
        self.timer_has_run = snapshot.timer_has_run
        self.timer_since: float | None = None
        self.restored = snapshot.restored
        self.clock = snapshot.clock
        self.blockers = set(snapshot.blockers)
        """Only a success in one of these workflows can release a blocked step."""
        self.may_release = bool(self.blockers)

        self.active: dict[InstanceKey, Instance] = {}
        self.items: dict[InstanceKey, PlanItem] = {}
        """The plan item that owns the run of each active instance."""
        self.operations: dict[int, Operation] = {}
        self.attempts: dict[int, Attempt] = {}
        """The running attempts."""
        self.sweeps = dict.fromkeys(snapshot.sweeps)
        self.updates = dict(snapshot.updates)
        self._listeners: dict[tuple[str, str], list[int]] | None = None
        self._inherited: InheritedPriorities | None = None
        self._once_upstreams: frozenset[int] | None = None
        self._runs: dict[int, list[int]] = {}
        self.usage: Counter[Limit] = Counter()

        self.agenda: deque[Waiter] = deque()
        """The objects to check again. Rules add to it instead of calling each other, so the stack stays shallow."""
        self.unsettled: dict[Instance, None] = {}
        """Instances whose state may no longer match their tasks."""
        self.alarms: Timers[LiveWorkflow | Instance | TaskRun | Operation] = Timers()
        self.due: list[tuple[Order, int]] = []
        """A heap of the ids of the workflows that are due and that the timer has not fired yet."""
        self.ready = ReadyQueue()
        self._watchers: dict[InstanceKey, dict[str | None, dict[Waiter, None]]] = {}
        self._serials = count()

        # The history does not know the current batch, so these fields cover it until the commit.
        self.changes = Changes()
        self.inactive: dict[InstanceKey, Instance | None] = {}
        """The inactive instances that this batch has read or ended; None for a deleted instance."""
        self.new_readers: dict[InstanceKey, list[tuple[InstanceKey, Input]]] = {}
        self._outcomes: dict[tuple[InstanceKey, str | None], UpstreamState | None] = {}
        self._absent: set[InstanceKey] = set()
        """`_outcomes` and `_absent` cache the history's answers during a batch."""

    def take_changes(self) -> Changes:
        if self.changes.workflows:  # Only what the timer has done depends on it, so an idle batch writes nothing.
            self.changes.clock = self.clock
        changes, self.changes, self.inactive, self.new_readers = self.changes, Changes(), {}, {}
        self._outcomes, self._absent = {}, set()
        return changes

    def find(self, key: InstanceKey) -> Instance | None:
        if key in self.active or key in self.inactive:
            return self.active.get(key) or self.inactive[key]
        if key in self._absent:
            return None
        if instance := self.history.instance(self.catalog.by_id[key.workflow], key):
            self.inactive[key] = instance
        else:
            self._absent.add(key)
        return instance

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None:
        if key not in self.active and key not in self.inactive:
            if (key, task) not in self._outcomes:
                self._outcomes[key, task] = self.history.outcome(key, task)
            return self._outcomes[key, task]
        instance = self.find(key)
        return outcome_of(instance, task) if instance else None

    @property
    def once_upstreams(self) -> frozenset[int]:
        """The workflows on which some other depends with `once`."""
        if self._once_upstreams is None:
            versions = (workflow.version for workflow in self.catalog.by_id.values())
            self._once_upstreams = frozenset(id_ for version in versions for id_ in version.once_upstream_ids)
        return self._once_upstreams

    def runs(self, workflow: int) -> list[int]:
        """Returns the workflow's `best_runs`. Reads the store again only while no cached run has succeeded."""
        known = self._runs.get(workflow, [])
        outcomes = (self.outcome(InstanceKey(workflow, period), None) for period in known)
        if not any(outcome and outcome.succeeded for outcome in outcomes):
            known = [*known, *self.history.periods(workflow, ALL_PERIODS)]
        self._runs[workflow] = best_runs(workflow, known, self.outcome, self.find)
        return self._runs[workflow]

    def previous_needs(self, version: Version, slot: Slot, scope: str = "") -> list[Need]:
        earliest = self.catalog.by_id[version.workflow_id].earliest
        return [] if scope else previous_needs(version, slot, earliest, self.outcome)

    def note_run(self, key: InstanceKey) -> None:
        """Handles an instance's new state. A reader with `once` may wait for another instance of that workflow."""
        if not key.scope and (key.workflow in self._runs or key.workflow in self.once_upstreams):
            self._runs[key.workflow] = [*self.runs(key.workflow), key.period]
            for watched in [each for each in self._watchers if each.workflow == key.workflow]:
                self.notify(watched)

    def planned_by(self, key: InstanceKey) -> Operation | None:
        """The earliest operation that has yet to run an instance."""
        return next((operation for operation, _ in self.pending_steps(key)), None)

    def pending_steps(self, key: InstanceKey) -> Iterator[tuple[Operation, int]]:
        for operation_id, ordinal in self.history.pending_steps(key) if self.operations else ():
            if (operation := self.operations.get(operation_id)) and not operation.killed:
                item = operation.live.get(ordinal)
                is_upcoming = ordinal >= operation.admitted and ordinal not in operation.unsuccessful
                if item.state is ItemState.PENDING if item else is_upcoming:
                    yield operation, ordinal

    def recall_steps(self, key: InstanceKey) -> None:
        """Checks an instance's queued steps again, so that they can take over its new scheduled run."""
        for operation, ordinal in self.pending_steps(key):
            if (item := operation.live.get(ordinal)) and item.ticket is not None:
                self.dequeue(item)
                self.agenda.append(item)

    def is_active(self, instance: Instance) -> bool:
        return self.active.get(instance.key) is instance

    def item_for(self, instance: Instance) -> PlanItem | None:
        """Returns the plan item that owns the instance's run, or the run of its outermost caller."""
        return self.items.get(instance.outermost.key)

    def operation_of(self, instance: Instance) -> Operation | None:
        item = self.items.get(instance.key)
        return item.operation if item else None

    def record(self, kind: str, instance: Instance, user: str | None = None, **detail: object) -> None:
        workflow, period, scope = instance.key
        if scope:
            detail["adhoc"] = instance.id
        self.changes.events.append(Event(self.now, kind, workflow, period, instance.run.operation, user, detail))

    def note(self, kind: str, workflow: LiveWorkflow, user: str | None, **detail: object) -> None:
        """Records an event of a workflow, and clears the caches that depend on the catalog."""
        self.changes.workflows[workflow] = None
        self._listeners = self._inherited = self._once_upstreams = None
        self.changes.events.append(Event(self.now, kind, workflow.id, user=user, detail=detail))

    def listeners(self, space: str, dataset: str) -> list[int]:
        """Returns the online workflows that wait for a dataset."""
        if self._listeners is None:
            self._listeners = {}
            for version in self.catalog.online_versions():
                for each in version.spec.on_datasets.datasets if version.spec.on_datasets else ():
                    self._listeners.setdefault((version.name.space, each), []).append(version.workflow_id)
        return self._listeners.get((space, dataset), [])

    @property
    def inherited(self) -> InheritedPriorities:
        if self._inherited is None:
            self._inherited = InheritedPriorities(self.catalog, self.listeners)
        return self._inherited

    def new_attempt(self, task: TaskRun, *, started: float) -> Attempt:
        self.counters.attempt += 1
        task.attempts += 1
        attempt = Attempt(self.counters.attempt, task, task.instance.run.number, task.attempts, started)
        attempt.queued = started if task.queued is None else min(task.queued, started)
        self.changes.attempts[attempt] = None
        return attempt

    def move(self, task: TaskRun, state: TaskState) -> None:
        if task.ticket is not None:
            self.dequeue(task)
        self.alarms.cancel(task)
        if state is TaskState.QUEUED:
            task.queued = self.now
        task.move(state)
        self.changes.tasks[task] = None
        self.unsettled[task.instance] = None

    def watch(self, key: InstanceKey, task: str | None, waiter: Waiter) -> None:
        """Puts the waiter on the agenda when that instance, or that task of it, changes."""
        self._watchers.setdefault(key, {}).setdefault(task, {})[waiter] = None

    def note_success(self, key: InstanceKey) -> None:
        """Makes the next batch check the steps that this instance has blocked."""
        if key.workflow in self.blockers and not key.scope:
            self.changes.fixed[key], self.may_release = None, True

    def notify_task(self, task: TaskRun) -> None:
        if watchers := self._watchers.get(task.instance.key):
            self.agenda.extend(watchers.pop(task.node.key, ()))

    def notify(self, key: InstanceKey) -> None:
        for waiters in self._watchers.pop(key, {}).values():
            self.agenda.extend(waiters)

    def notify_all(self) -> None:
        for key in list(self._watchers):
            self.notify(key)

    def enqueue(self, work: Work, order: Order) -> None:
        self.ready.push(work, (*order, next(self._serials)))

    def dequeue(self, work: Work) -> None:
        if work.held_by is not None:
            self.ready.release(work.held_by)  # Other work may be parked only because this work was ahead.
        work.ticket = work.held_by = None

    def order(self, version: Version, slot: Slot, node: TaskNode, *, is_backfill: bool) -> Order:
        priorities = self.spaces[version.name.space].priority, version.spec.priority
        inherited, workflow = self.inherited, version.workflow_id
        deadline = math.inf if is_backfill else inherited.deadline(workflow, slot)
        return (is_backfill, *priorities, deadline, slot.at.timestamp(), -node.path - inherited.tail(workflow))

    def release(self, limit: Limit) -> None:
        if self.usage[limit] > 1:
            self.usage[limit] -= 1
        else:
            del self.usage[limit]
        self.ready.release(limit)

    def release_permit(self, instance: Instance) -> None:
        if instance.permit is not None:
            self.release(instance.permit)
            instance.permit = None
            self.changes.instances[instance] = None

    def queue_of(self, node: TaskNode, space: str) -> str:
        """Returns a task's queue. The embedded warehouse is a file on the server, so its tasks default to local."""
        spec, own = node.spec, self.spaces[space].queue
        return own or spec.queue or (LOCAL if WAREHOUSE in spec.connections else self.default_queue)
