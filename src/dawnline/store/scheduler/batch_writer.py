"""Writes the changes of an engine batch."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache

from sqlalchemy import Connection, Table, Update, bindparam, false, literal_column, null, select, true

from dawnline.core.state.history import Changes, Counters
from dawnline.core.state.instances import Attempt, Instance, Run, TaskRun
from dawnline.core.state.operations import Operation, PlanItem, PlanStep
from dawnline.core.state.states import ItemState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.store.schema import tables as t
from dawnline.store.schema.statements import Cursor, Row, Statement, Upsert, matching, to_json
from dawnline.store.schema.stored_messages import encode_message

_STEPS_PER_PIECE = 2000


def _delete(table: Table, *key: str) -> Statement:
    return Statement(table.delete().where(matching(table, *key)))


def _set(table: Table, *columns: str) -> Update:
    return table.update().values({name: bindparam(name) for name in columns})


_SET_WORKFLOW = _set(t.definition, "version", "online", "fired", "frozen", "frozen_tasks", "timer")
_WORKFLOW = Statement(_SET_WORKFLOW.where(matching(t.definition, "id")))
_OPERATION = Upsert(t.operation, ("ended", "paused", "killed", "counts", "resumed"))
_STEP = Upsert(t.plan_item)
_ITEM = Statement(
    _set(t.plan_item, "state", "note", "note_code").where(matching(t.plan_item, "operation_id", "ordinal"))
)
_PENDING = (
    t.plan_item.update()
    .values(state=literal_column(f"'{ItemState.PENDING}'"), note=literal_column("''"), note_code=null())
    .where(matching(t.plan_item, "operation_id"))
)
_REOPEN = Statement(
    _PENDING.where(*(t.plan_item.c.state != literal_column(f"'{it}'") for it in (ItemState.SUCCESS, ItemState.RUNNING)))
)
_OF_OPERATION = t.blocked_step.c.operation_id == bindparam("blocked_operation")
_RELEASE = Statement(_PENDING.where(t.plan_item.c.ordinal.in_(select(t.blocked_step.c.ordinal).where(_OF_OPERATION))))
_UNBLOCK = Statement(t.blocked_step.delete().where(_OF_OPERATION))
_BLOCKED = Upsert(t.blocked_step)
_FIXED = Statement(
    t.blocked_step.update().values(fixed=true()).where(matching(t.blocked_step, "definition_id", "period"))
)
_OF_INSTANCE = (t.input_, t.attempt, t.task_state, t.run)
_DELETE = [*(_delete(table, "instance_id") for table in _OF_INSTANCE), _delete(t.instance, "id")]
_DELETED = Upsert(t.deleted)
_INSTANCE = Upsert(t.instance, t.instance.columns.keys()[4:])
# To set `created` again would rewrite its index.
_RUN = Upsert(t.run, [name for name in t.run.columns.keys()[2:] if name != "created"])
_TASK = Upsert(t.task_state)
_DROP_TASK = _delete(t.task_state, "instance_id", "task")
_ATTEMPT = Upsert(t.attempt, t.attempt.columns.keys()[8:])
_DROP_INPUTS = _delete(t.input_, "instance_id", "task")
_INPUT = Upsert(t.input_)
_SWEEP = Upsert(t.sweep)
_DROP_SWEEP = _delete(t.sweep, "definition_id", "period")
_DROP_ATTEMPT = _delete(t.attempt, "id")
_UPDATE = Upsert(t.dataset_update)
_DROP_UPDATE = _delete(t.dataset_update, "definition_id", "period")
_HOLD = Upsert(t.hold)
_LATE_WRITE = Upsert(t.late_write)
_LATE_READ = Upsert(t.late_read)
_DROP_HOLDS = _delete(t.hold, "definition_id")
_CLOCK = Statement(_set(t.engine_state, "clock"))
_EVENT = Statement(t.event.insert().inline().values({name: bindparam(name) for name in t.event.columns.keys()[1:]}))
_COUNTERS = Statement(_set(t.engine_state, "instance", "attempt", "operation", "success"))
_REVISED = Statement(t.engine_state.update().values(revision=t.engine_state.c.revision + literal_column("1")))
_TIMER_HAS_RUN = Statement(t.engine_state.update().values(timer_has_run=true(), restored=false()))


def write_changes(cursor: Cursor, changes: Changes, counters: Counters) -> None:
    """Writes in an order that keeps every foreign key and unique index valid after each row."""
    write = cursor.write
    write(_WORKFLOW, [_workflow_row(workflow) for workflow in changes.workflows])
    if changes.deleted:
        for statement in _DELETE:
            write(statement, [(instance.id,) for instance in changes.deleted])
        write(_DELETED, [instance.key[:2] for instance in changes.deleted if not instance.key.scope])
    write(_OPERATION, [_operation_row(operation) for operation in changes.operations])
    for operation, steps in changes.plans.items():
        write(_STEP, [(operation.id, *_step_row(step)) for step in steps])
    if changes.operations or changes.blocked or changes.fixed:
        _write_blocked_steps(cursor, changes)
    write(_ITEM, [_item_row(item) for item in changes.items])
    write(_INSTANCE, [_instance_row(instance) for instance in changes.instances])
    write(_RUN, [_run_row(run) for run in changes.runs])
    write(_DROP_TASK, [(task.instance.id, task.node.key) for task in changes.dropped])
    write(_TASK, [_task_row(task) for task in changes.tasks])
    write(_ATTEMPT, [_attempt_row(attempt) for attempt in changes.attempts])
    if changes.superseded:
        write(_DROP_ATTEMPT, [(attempt,) for attempt in changes.superseded])
    if changes.updates:
        updates = [
            (*key[:2], to_json(sorted(it.written)), to_json(sorted(it.unchecked)))
            for key, it in changes.updates.items()
        ]
        write(_UPDATE, [row for row in updates if any(row[2:])])
        write(_DROP_UPDATE, [row[:2] for row in updates if not any(row[2:])])
    if changes.inputs or changes.dropped:
        write(_DROP_INPUTS, [(task.instance.id, task.node.key) for task in (*changes.inputs, *changes.dropped)])
        write(_INPUT, [row for task in changes.inputs for row in _input_rows(task)])
    if changes.sweeps:
        write(_SWEEP, [key[:2] for key, is_pending in changes.sweeps.items() if is_pending])
        write(_DROP_SWEEP, [key[:2] for key, is_pending in changes.sweeps.items() if not is_pending])
    if changes.dropped_holds:
        write(_DROP_HOLDS, [(workflow,) for workflow in changes.dropped_holds])
    write(_HOLD, changes.holds)
    if changes.late_writes:
        write(_LATE_WRITE, changes.late_writes)
    if changes.late_reads:
        write(_LATE_READ, changes.late_reads)
    if changes.clock:
        write(_CLOCK, [(to_json(asdict(changes.clock)),)])
    write(_EVENT, [(*event[:-1], to_json(event.detail)) for event in changes.events])
    if changes.tasks or changes.reserved or changes.deleted:
        write(_COUNTERS, [(counters.instance, counters.attempt, counters.operation, counters.success)])
    if changes.alters_catalog:
        write(_REVISED, [()])
    if changes.timer_started:
        write(_TIMER_HAS_RUN, [()])


def _write_blocked_steps(cursor: Cursor, changes: Changes) -> None:
    write, killed = cursor.write, [each for each in changes.operations if each.killed]
    write(_REOPEN, [(operation.id,) for operation in changes.reopened])
    write(_RELEASE, [(operation.id, operation.id) for operation in changes.released])
    write(_UNBLOCK, [(operation.id,) for operation in (*changes.reopened, *changes.released, *killed)])
    blocked = [(item, cause) for item, cause in changes.blocked.items() if not item.operation.killed]
    write(_BLOCKED, [(item.operation.id, item.step.ordinal, *cause[:2], False) for item, cause in blocked])
    write(_FIXED, [key[:2] for key in changes.fixed])


def pack_steps(steps: Sequence[PlanStep]) -> list[bytes]:
    """Splits a large plan into pieces. The engine writes one piece in a few milliseconds."""
    pieces = (steps[start : start + _STEPS_PER_PIECE] for start in range(0, len(steps), _STEPS_PER_PIECE))
    return [json.dumps([_step_row(step) for step in piece]).encode() for piece in pieces]


def write_piece(connection: Connection, operation_id: int, piece: bytes) -> None:
    Cursor(connection).write(_STEP, [(operation_id, *row) for row in json.loads(piece)])


def _workflow_row(workflow: LiveWorkflow) -> Row:
    frozen = (workflow.frozen, to_json(sorted(workflow.frozen_tasks)))
    return (workflow.version.number, workflow.online, workflow.fired, *frozen, workflow.timer, workflow.id)


def _operation_row(op: Operation) -> Row:
    request = (op.id, op.request_id, op.kind, op.name, op.user, _terms_json(op))
    return (*request, op.created, op.ended, op.paused, op.killed, op.steps, to_json(+op.counts), op.since, op.resumed)


@lru_cache(maxsize=64)
def _terms_json(operation: Operation) -> str:
    return to_json(asdict(operation.options))


def _step_row(step: PlanStep) -> Row:
    links = to_json((step.after, step.passed_over, step.tasks)) if step.after or step.tasks else ""
    return (step.ordinal, *step.key, step.runs, links, ItemState.PENDING.value, "", None)


def _item_row(item: PlanItem) -> Row:
    return (item.state, item.note, encode_message(item.note), item.operation.id, item.step.ordinal)


def _instance_row(instance: Instance) -> Row:
    slot = instance.slot
    dates = (slot.at.timestamp(), slot.start.timestamp(), slot.end.timestamp(), slot.bizdate.isoformat())
    state = (instance.run.number, instance.state, instance.halt, instance.over, instance.success, instance.stale)
    flags = (instance.early_for, instance.is_scheduled_run_pending, instance.permit is not None, instance.freeze)
    return (instance.id, *instance.key, *dates, *state, *flags)


def _run_row(run: Run) -> Row:
    request = (run.instance_id, run.number, run.version, run.scheduled, run.operation, to_json(run.params))
    return (*request, run.created, run.started, run.ended, run.state, run.origin)


def _task_row(task: TaskRun) -> Row:
    state = (task.state, task.cause, task.succeeded, task.attempts, task.failures, task.retry_at, to_json(task.outputs))
    edges = (to_json(task.unread), "" if task.rewired is None else json.dumps(task.rewired))
    flags = (task.stale, to_json(task.deferral), task.has_unannounced_updates, task.queued)
    return (task.instance.id, task.node.key, *state, task.success, task.seen, *edges, *flags)


def _attempt_row(attempt: Attempt) -> Row:
    instance = attempt.task.instance
    identity = (attempt.id, instance.id, attempt.task.node.key, attempt.run, attempt.number, instance.version.number)
    start = (attempt.queued, attempt.queue, attempt.worker, attempt.patience, to_json(attempt.values), attempt.started)
    # The message may quote a task's data. A row that the database refused would fail this and every later batch.
    message = attempt.message and attempt.message.replace("\0", "?").encode(errors="replace").decode()
    counts = (rows["read"], rows["written"], rows["dirty"]) if (rows := attempt.rows) else (None, None, None)
    code = encode_message(attempt.message) if message == attempt.message else None
    end = (attempt.stopping, attempt.ended, attempt.cause, attempt.exit_code, message, *counts, code)
    return (*identity, *start, *end)


def _input_rows(task: TaskRun) -> list[Row]:
    reader = (task.instance.id, task.node.key)
    return [(*reader, *read.upstream[:2], read.task or "", read.success) for read in task.inputs]
