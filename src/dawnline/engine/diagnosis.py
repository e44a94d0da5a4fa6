"""Finds an event's root causes and the instances that wait for them. Reads the store, off the engine thread."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.explain.root_causes import Reason, ReasonKind, WhyTarget, why, why_nearby
from dawnline.core.state.dependencies import ALL_PERIODS, offset_of, upstreams
from dawnline.core.state.history import SavedState
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import FINISHED
from dawnline.core.state.workflows import Catalog, LiveWorkflow, Version
from dawnline.model.dates.dependencies import iter_reader_slots
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Dependency
from dawnline.store.queries import operation_lists
from dawnline.store.queries import reads as queries
from dawnline.store.queries.reads import AnyRow
from dawnline.store.scheduler.history import StoredHistory
from dawnline.store.schema.stored_messages import decode_message
from dawnline.tasks.registry import task_type

MOST_HELD_UP = 1000
BROKEN = (ReasonKind.FAILED, ReasonKind.SUSPENDED)

_BULK = ("backfill", "catchup", "repair")

Readers = dict[int, list[tuple[Version, Dependency, str | None]]]
"""The dependencies on each workflow, by its id: the reader, the dependency, and the key of the needed task."""


class InstanceRef(NamedTuple):
    """An instance, stored or not."""

    workflow: LiveWorkflow
    slot: Slot
    instance: Instance | None = None

    @property
    def key(self) -> InstanceKey:
        return self.instance.key if self.instance else InstanceKey(self.workflow.id, self.slot.key)

    @property
    def space(self) -> str:
        return self.workflow.version.name.space


class FirstFailure(NamedTuple):
    """The first failed attempt of an instance, which may be in a sub-workflow."""

    task: TaskRun
    attempt: AnyRow

    @property
    def message(self) -> str:
        return decode_message(self.attempt.message, self.attempt.message_code)


def ref_of(source: Reason | Instance) -> InstanceRef:
    return InstanceRef(source.workflow, source.slot, source if isinstance(source, Instance) else source.instance)


def readers_in(catalog: Catalog) -> Readers:
    readers: Readers = {}
    for version in catalog.online_versions():
        for dependency, upstream, task in upstreams(version, version.dependencies, catalog):
            readers.setdefault(upstream.workflow_id, []).append((version, dependency, task))
    return readers


class RootCauseFinder:
    """Works on one snapshot of the store. `fired` must be current in the catalog."""

    def __init__(
        self, connection: Connection, catalog: Catalog, now: float, *, timer: bool, readers: Readers | None = None
    ) -> None:
        self._readers = readers
        self.connection = connection
        self._history = StoredHistory(connection, task_type)
        spaces = list(queries.spaces(connection).values())
        snapshot = SavedState(spaces=spaces, workflows=list(catalog.by_id.values()), timer_has_run=True)
        self.state = SchedulerState(self._history, snapshot, 1, now)
        self.state.timer_since = now if timer else None
        self._operation = cache(partial(queries.operation, connection))

    def ref(self, workflow_id: int, period: int, adhoc: int | None = None) -> InstanceRef | None:
        """Returns None if the instance has been deleted, or its schedule no longer has the period."""
        if adhoc is not None:
            instance = self._by_id(adhoc)
            return ref_of(instance) if instance else None
        if (workflow := self.state.catalog.by_id.get(workflow_id)) is None:
            return None
        instance = self.state.find(InstanceKey(workflow_id, period))
        slot = workflow.version.timetable.unbounded.by_key(period) or (instance.slot if instance else None)
        return InstanceRef(workflow, slot, instance) if slot else None

    def _by_id(self, instance_id: int) -> Instance | None:
        row = queries.instance(self.connection, instance_id)
        if row is None or row.definition_id not in self.state.catalog.by_id:
            return None
        return self.state.find(InstanceKey(row.definition_id, row.period, row.scope))

    def outermost(self, ref: InstanceRef) -> InstanceRef:
        """Returns the top-level caller of a sub-workflow, or else `ref`."""
        while (call := ref.key.call) and (caller := self._by_id(call.instance_id)):
            ref = ref_of(caller)
        return ref

    def summary_operation(self, operation_id: int | None) -> int | None:
        """Returns the operation's id if its instances share one summary alert."""
        row = None if operation_id is None else self._operation(operation_id)
        return operation_id if row is not None and (row.kind in _BULK or row.steps > 1) else None

    def roots(self, ref: InstanceRef) -> list[Reason]:
        """Returns the root causes that need an operator or, if there are none, the first other cause."""
        if ref.instance and (failed := ref.instance.failed_tasks()):
            kind = ReasonKind.SUSPENDED if ref.instance.halt == "suspended" else ReasonKind.FAILED
            return [Reason(kind, ref.workflow, ref.slot, failed[0].node.name, ref.instance)]
        found = why(self.state, WhyTarget(ref.key, ref.slot))
        reasons = [self._mark_if_planned(each) for each in found if each.kind is not ReasonKind.STALE]
        return [each for each in reasons if each.needs_operator] or reasons[:1]

    def roots_nearby(self, ref: InstanceRef, stops_at: Callable[[WhyTarget], bool]) -> list[Reason]:
        return [self._mark_if_planned(each) for each in why_nearby(self.state, WhyTarget(ref.key, ref.slot), stops_at)]

    def _mark_if_planned(self, reason: Reason) -> Reason:
        """This state has no operations, so an instance that a plan has still to run looks missing. Corrects that."""
        is_planned = reason.kind is ReasonKind.MISSING and any(self._history.pending_steps(ref_of(reason).key))
        return replace(reason, kind=ReasonKind.PLANNED) if is_planned else reason

    def failure(self, instance: Instance) -> FirstFailure | None:
        tasks = {task.node.key: task for task in instance.failed_tasks()}
        last = {row.task: row for row in queries.attempts(self.connection, instance.id) if row.task in tasks}
        if not last:
            return None
        attempt = min(last.values(), key=lambda row: (row.ended or 0, row.id))
        task = tasks[attempt.task]
        called = self.state.find(task.called) if task.node.is_call else None
        return (self.failure(called) if called else None) or FirstFailure(task, attempt)

    def held_up(self, *refs: InstanceRef, most: int = MOST_HELD_UP) -> list[InstanceRef]:
        """Returns the instances, stored or not, that will run when these have succeeded. The nearest come first."""
        found: dict[InstanceKey, InstanceRef] = {}
        pending = deque(ref for ref in refs if not ref.key.scope)
        while pending and len(found) < most:
            for reader in islice(self._waiting_for(pending.popleft()), most - len(found)):
                if reader.key not in found:
                    found[reader.key] = reader
                    pending.append(reader)
        return list(found.values())

    def _waiting_for(self, ref: InstanceRef) -> Iterator[InstanceRef]:
        upstream = ref.workflow.version
        for version, dependency, task in self.readers.get(upstream.workflow_id, ()):
            outcome = self.state.outcome(ref.key, task)
            if outcome and (outcome.succeeded if dependency.when == "success" else outcome.finished):
                continue
            reader = self.state.catalog.by_id[version.workflow_id]
            slots = iter_reader_slots(ref.slot, version.timetable, upstream.timetable, offset_of(dependency))
            if dependency.once:
                slots = self._waiting_once(ref, version)
            for slot in islice(slots, MOST_HELD_UP):
                if self._will_run(reader, slot):
                    yield InstanceRef(reader, slot)

    def _will_run(self, workflow: LiveWorkflow, slot: Slot) -> bool:
        """Whether a downstream instance really waits: it is active, or the timer or an operation will run it."""
        key = InstanceKey(workflow.id, slot.key)
        outcome = self.state.outcome(key, None)
        if outcome is not None and outcome.instance_state not in FINISHED:
            return True
        if workflow.id in self._in_operations and operation_lists.is_pending_or_blocked(self.connection, key):
            return True
        return outcome is None and workflow.fires and slot.key > workflow.fired and not self._history.was_deleted(key)

    @cached_property
    def _in_operations(self) -> set[int]:
        """Saves a query for each reader of all other workflows."""
        return operation_lists.unfinished_workflows(self.connection)

    def _waiting_once(self, ref: InstanceRef, reader: Version) -> Iterator[Slot]:
        """The slots of a reader with `once`, newest first, if this is the instance that they wait for."""
        if self.state.runs(ref.workflow.id)[:1] in ([], [ref.slot.key]):
            periods = sorted(self._history.periods(reader.workflow_id, ALL_PERIODS), reverse=True)
            yield from filter(None, map(reader.timetable.by_key, periods))

    @cached_property
    def readers(self) -> Readers:
        return readers_in(self.state.catalog) if self._readers is None else self._readers

    def changed_under(self, ref: InstanceRef) -> list[InstanceRef]:
        """Returns the upstream instances whose rerun made this instance stale."""
        changed: dict[InstanceKey, InstanceRef] = {}
        for reason in why(self.state, WhyTarget(ref.key, ref.slot)):
            if reason.kind is ReasonKind.STALE and reason.instance:
                reads = (read for task in reason.instance.tasks.values() if task.stale for read in task.inputs)
                upstreams = [(read, now) for read in reads if (now := self.state.outcome(read.upstream, read.task))]
                keys = [read.upstream for read, now in upstreams if now.success > read.success]
                keys = keys or [read.upstream for read, now in upstreams if not now.succeeded]  # Its rerun failed.
                refs = (self.ref(key.workflow, key.period) for key in keys or [reason.instance.key])
                changed |= {each.key: each for each in refs if each}
        return list(changed.values())
