"""Loads the core's state from the database, and saves its changes."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import starmap
from typing import Any

from sqlalchemy import Connection, bindparam, select, text

from dawnline.core.state.history import Changes, ClockRecord, Counters, DatasetUpdates, SavedState
from dawnline.core.state.instances import Attempt, Deferral, Input, Instance, InstanceKey, Run, TaskRun
from dawnline.core.state.operations import Operation, OperationOptions, PlanItem, PlanStep, StepLink
from dawnline.core.state.states import Cause, Freeze, Halt, InstanceState, ItemState, Origin, TaskState
from dawnline.core.state.workflows import Catalog, LiveWorkflow, TaskNode, TaskTraits, Version
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.definitions.space import Space
from dawnline.store.catalog import read_catalog, stored_version
from dawnline.store.scheduler import batch_writer, lookups
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Row, Statement, from_json, matching

_OLD_VERSIONS_KEPT = 1000

_INSTANCES = select(
    *t.instance.c["definition_id", "period", "scope", "has_turn"],
    *t.instance.c["id", "slot", "data_start", "data_end", "bizdate"],
    *t.instance.c["state", "halt", "success", "stale", "early_for", "owed", "freeze"],
    *t.run.columns[1:],
).join_from(t.instance, t.run, t.CURRENT_RUN)
_INSTANCE = Statement(_INSTANCES.where(lookups.BY_KEY))
_TASKS = Statement(select(t.task_state).where(matching(t.task_state, "instance_id")))
_INPUTS = Statement(select(t.input_).where(matching(t.input_, "instance_id")))
_ACTIVE = Statement(_INSTANCES.where(text(t.NOT_OVER)))
_ACTIVE_IDS = select(t.instance.c.id).where(text(t.NOT_OVER))
_ACTIVE_TASKS = Statement(select(t.task_state).where(t.task_state.c.instance_id.in_(_ACTIVE_IDS)))
_ACTIVE_INPUTS = Statement(select(t.input_).where(t.input_.c.instance_id.in_(_ACTIVE_IDS)))
_VERSION = Statement(select(*t.version.c["content", "links"]).where(matching(t.version, "definition_id", "number")))
_STEPS = Statement(
    select(*t.plan_item.c["ordinal", "definition_id", "period", "scope", "runs", "links", "state"])
    .where(matching(t.plan_item, "operation_id"), t.plan_item.c.ordinal.between(bindparam("first"), bindparam("last")))
    .order_by(t.plan_item.c.ordinal)
)


class StoredHistory(lookups.HistoryLookups):
    """Use it only inside a transaction of its connection. `snapshot` reuses the versions in `known`."""

    def __init__(
        self, connection: Connection, traits: Callable[[str], TaskTraits], known: Catalog | None = None
    ) -> None:
        super().__init__(connection)
        self._known = known
        self._traits = traits
        self._old_versions: dict[tuple[int, int], Version] = {}

    def save(self, changes: Changes, counters: Counters) -> None:
        batch_writer.write_changes(self._cursor, changes, counters)

    def steps(self, operation: int, first: int, count: int) -> Iterable[tuple[PlanStep, ItemState]]:
        rows = self._cursor.rows(_STEPS, operation, first, first + count - 1)
        return [(_step(row), ItemState(row[-1])) for row in rows]

    def instance(self, workflow: LiveWorkflow, key: InstanceKey) -> Instance | None:
        rows = self._cursor.rows(_INSTANCE, *key)
        if not rows:
            return None
        id_ = rows[0][4]
        return self._instance(workflow, rows[0], self._cursor.rows(_TASKS, id_), self._cursor.rows(_INPUTS, id_))

    def _instance(self, workflow: LiveWorkflow, row: Row, tasks: Iterable[Row], inputs: Iterable[Row]) -> Instance:
        key = InstanceKey(*row[:3])
        id_, at, start, end, bizdate, state, halt, success, stale, early_for, is_pending, freeze, *of_run = row[4:]
        number, version_number, scheduled, operation, params, created, started, ended, result, origin = of_run
        version = self.version(workflow, version_number)
        zone = parse_zone(key.zone) if key.zone else version.timetable.zone
        slot = version.timetable.with_delay(lookups.stored_slot(zone, key.period, at, start, end, bizdate))
        run = Run(id_, number, version_number, created, bool(scheduled), operation, from_json(params), started, ended)
        run.state, run.origin = result and InstanceState(result), origin and Origin(origin)
        instance = Instance(id_, key, workflow, version, slot, run, InstanceState(state))
        instance.halt, instance.success, instance.stale = halt and Halt(halt), success, bool(stale)
        instance.early_for, instance.freeze = early_for, freeze and Freeze(freeze)
        instance.is_scheduled_run_pending = bool(is_pending)
        stored = {each[1]: each for each in tasks}
        for node in version.nodes.values():
            instance.add(_task(instance, node, stored[node.key]))
        for _, reader, *upstream, task, success in inputs:
            instance.tasks[version.task_names[reader]].inputs += (Input(InstanceKey(*upstream), task or None, success),)
        return instance

    def snapshot(self) -> SavedState:
        execute = self.connection.execute
        workflows, self._known = read_catalog(self.connection, self._traits, self._known).by_id, None
        active = sorted(self._cursor.rows(_ACTIVE), key=lambda row: row[4])
        tasks, inputs = (_by_instance(self._cursor.rows(each)) for each in (_ACTIVE_TASKS, _ACTIVE_INPUTS))
        instances = {row[4]: self._instance(workflows[row[0]], row, tasks[row[4]], inputs[row[4]]) for row in active}
        for row in execute(select(t.attempt).where(t.attempt.c.ended.is_(None))):
            instance = instances[row.instance_id]
            task = instance.tasks[instance.version.task_names[row.task]]
            values = {name: (value, type_) for name, (value, type_) in from_json(row.resolved).items()}
            stopping = row.stopping and Cause(row.stopping)
            task.attempt = Attempt(
                row.id, task, row.run, row.number, row.started, row.queue, row.worker, row.patience, values, stopping
            )
            task.attempt.queued = row.queued
        state = execute(select(t.engine_state)).one()
        clock = from_json(state.clock)
        unended = execute(select(t.operation).where(t.operation.c.ended.is_(None))).all()
        return SavedState(
            spaces=[Space.model_validate_json(row.settings) for row in execute(select(t.space))],
            workflows=list(workflows.values()),
            instances=list(instances.values()),
            permits={InstanceKey(*each[:3]) for each in active if each[3]},
            operations=[self._operation(row) for row in unended],
            sweeps=[InstanceKey(*row) for row in execute(select(t.sweep))],
            updates={
                InstanceKey(id_, period): DatasetUpdates(frozenset(from_json(written)), frozenset(from_json(unchecked)))
                for id_, period, written, unchecked in execute(select(t.dataset_update))
            },
            counters=Counters(state.instance, state.attempt, state.operation, state.success),
            timer_has_run=state.timer_has_run,
            restored=state.restored,
            clock=ClockRecord(**clock | {"jumps": [(start, end) for start, end in clock.get("jumps", ())]}),
            blockers=set(self.connection.scalars(select(t.blocked_step.c.definition_id).distinct())),
        )

    def operation(self, operation_id: int) -> Operation | None:
        row = self.connection.execute(select(t.operation).where(t.operation.c.id == operation_id)).first()
        return self._operation(row) if row else None

    def version(self, workflow: LiveWorkflow, number: int) -> Version:
        """The version must exist."""
        if number == workflow.version.number:
            return workflow.version
        known = self._old_versions.get((workflow.id, number))
        if known is None or known.name != workflow.version.name:
            if len(self._old_versions) >= _OLD_VERSIONS_KEPT:
                self._old_versions.clear()
            content, links = self._cursor.rows(_VERSION, workflow.id, number)[0]
            known = stored_version(workflow.id, workflow.version.name, number, content, links, self._traits)
            self._old_versions[workflow.id, number] = known
        return known

    def _operation(self, row: Any) -> Operation:
        options = OperationOptions(**from_json(row.terms))
        operation = Operation(row.kind, row.name, row.requested_by, row.request_id, options)
        operation.id, operation.created, operation.ended, operation.steps = row.id, row.created, row.ended, row.steps
        operation.paused, operation.killed = row.paused, row.killed
        operation.since, operation.resumed = row.since, row.resumed
        operation.counts = Counter({ItemState(state): n for state, n in from_json(row.counts).items()})
        for step, state in self.steps(row.id, 0, row.steps) if row.ended is None else ():
            if state is ItemState.RUNNING:
                operation.live[step.ordinal] = PlanItem(operation, step, state)
            elif state not in (ItemState.PENDING, ItemState.SUCCESS):
                operation.unsuccessful[step.ordinal] = state
        return operation


def _by_instance(rows: Iterable[Row]) -> dict[int, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[0]].append(row)
    return groups


def _step(row: Row) -> PlanStep:
    ordinal, *key, runs, links, _ = row
    if not links:
        return PlanStep(ordinal, InstanceKey(*key), bool(runs))
    after, passed_over, tasks = json.loads(links)
    after = tuple((before, StepLink(link)) for before, link in after)
    passed_over = tuple(starmap(InstanceKey, passed_over))
    return PlanStep(ordinal, InstanceKey(*key), bool(runs), after, passed_over, tasks and tuple(tasks))


def _task(instance: Instance, node: TaskNode, row: Row) -> TaskRun:
    _, _, state, cause, _, attempts, failures, retry_at, outputs, success, seen, *more = row
    unread, rewired, stale, deferral, has_updates, queued = more
    task = TaskRun(instance, node, TaskState(state), cause and Cause(cause), attempts, failures)
    task.retry_at, task.outputs, task.stale = retry_at, from_json(outputs), bool(stale)
    task.success, task.seen, task.unread = success, seen, tuple(from_json(unread))
    task.rewired = json.loads(rewired) if rewired else None
    task.has_unannounced_updates, task.queued = bool(has_updates), queued
    if deferral:
        since, poll_state, reason, poll_attempt, stopping = json.loads(deferral)
        task.deferral = Deferral(since, poll_state, reason, poll_attempt, stopping and Cause(stopping))
    return task
