"""Finds the limit that holds back ready work, and counts running work against the limits."""

from collections.abc import Iterator

from dawnline.core.rules.tasks.progress import enqueue_task, skip_reason
from dawnline.core.state.instances import Attempt, Instance, TaskRun
from dawnline.core.state.operations import Operation, PlanItem
from dawnline.core.state.queues import Work
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import WAREHOUSE_FILE, WAREHOUSE_FILE_ALONE, Limit, LimitKind
from dawnline.core.state.workflows import LiveWorkflow, TaskNode
from dawnline.model.definitions.space import WAREHOUSE

MAX_WAITING_THREADS = 256
MAX_WAITING_SESSIONS = 32
"""The most attempts of a queue that wait without a worker. Each still has a process or a connection."""


def obstacle(state: SchedulerState, work: Work) -> Limit | None:
    if isinstance(work, PlanItem):
        workflow, node = state.catalog.by_id[work.step.key.workflow], work.first_node
        permit = _full_permit_limit(state, workflow, work.operation)
        return permit or (_full_queue(state, node, workflow.version.name.space) if node and node.needs_worker else None)
    instance = work.instance
    if instance.permit is None and (full := _full_permit_limit(state, instance.workflow, state.operation_of(instance))):
        return full
    if not work.node.needs_worker or skip_reason(state, work):
        return None
    for limit, size in _task_limits(state, work):
        if size is not None and state.usage[limit] >= size:
            return limit
    space = state.spaces[instance.version.name.space]
    if space.limits.instances is not None and not instance.running:
        limit = Limit(LimitKind.SPACE_INSTANCES, space.name)
        if state.usage[limit] >= space.limits.instances:
            return limit
    if WAREHOUSE in work.node.spec.connections and _file_is_taken(state, work):
        return WAREHOUSE_FILE
    return _full_queue(state, work.node, space.name)


def _full_queue(state: SchedulerState, node: TaskNode, space: str) -> Limit | None:
    queue = state.queue_of(node, space)
    limit = Limit(LimitKind.WORKERS, queue)
    return limit if state.usage[limit] >= state.workers.get(queue, 0) else None


def _permit_limit(workflow: LiveWorkflow, operation: Operation | None) -> tuple[Limit, int]:
    if operation is not None and operation.options.parallel is not None:
        return Limit(LimitKind.PARALLEL, operation.id), operation.options.parallel
    return Limit(LimitKind.MAX_PARALLEL, workflow.id), workflow.version.spec.max_parallel


def _full_permit_limit(state: SchedulerState, workflow: LiveWorkflow, operation: Operation | None) -> Limit | None:
    limit, size = _permit_limit(workflow, operation)
    return limit if state.usage[limit] >= size else None


def _task_limits(state: SchedulerState, task: TaskRun) -> Iterator[tuple[Limit, int | None]]:
    """Yields the limits that a task counts against. A limit without a size is counted too, as it may get one."""
    instance = task.instance
    space = state.spaces[instance.version.name.space]
    yield Limit(LimitKind.TASK_LIMIT, instance.id), instance.workflow.version.spec.task_limit
    yield Limit(LimitKind.SPACE_TASKS, space.name), space.limits.tasks
    for name in task.node.spec.connections:
        connection = space.connections.get(name)
        yield Limit(LimitKind.CONNECTION, f"{space.name}/{name}"), connection.limit if connection else None


def _file_is_taken(state: SchedulerState, task: TaskRun) -> bool:
    if state.usage[WAREHOUSE_FILE if task.node.takes_warehouse_file else WAREHOUSE_FILE_ALONE]:
        return True
    # If SQL tasks could overtake a script that waits for the file, the script might never start.
    return task.ticket is not None and state.ready.is_behind(task.ticket, WAREHOUSE_FILE)


def take_permit(state: SchedulerState, instance: Instance) -> None:
    instance.permit, _ = _permit_limit(instance.workflow, state.operation_of(instance))
    state.usage[instance.permit] += 1
    state.changes.instances[instance] = None
    _unpark(state, instance)


def take_worker(state: SchedulerState, attempt: Attempt) -> None:
    task, instance = attempt.task, attempt.task.instance
    holds = [Limit(LimitKind.WORKERS, attempt.queue), *(limit for limit, _ in _task_limits(state, task))]
    if WAREHOUSE in task.node.spec.connections:
        holds += [WAREHOUSE_FILE, WAREHOUSE_FILE_ALONE] if task.node.takes_warehouse_file else [WAREHOUSE_FILE]
    if not _has_worker(state, instance):
        space = state.spaces[instance.version.name.space]
        state.usage[Limit(LimitKind.SPACE_INSTANCES, space.name)] += 1
        if space.limits.instances is not None:
            _unpark(state, instance)
    for limit in holds:
        state.usage[limit] += 1
    attempt.holds = tuple(holds)
    state.attempts[attempt.id] = attempt


def lend_worker(state: SchedulerState, attempt: Attempt) -> None:
    """Frees the worker of an attempt that waits for a lock. The attempt still counts against its other limits."""
    task = attempt.task
    is_thread = WAREHOUSE in task.node.spec.connections and not state.spaces[task.instance.version.name.space].run_as
    lent = sum(each.queue == attempt.queue and not each.holds_worker for each in state.attempts.values())
    if attempt.holds_worker and lent < (MAX_WAITING_THREADS if is_thread else MAX_WAITING_SESSIONS):
        worker = Limit(LimitKind.WORKERS, attempt.queue)
        attempt.holds = tuple(limit for limit in attempt.holds if limit != worker)
        state.release(worker)


def reclaim_worker(state: SchedulerState, attempt: Attempt) -> None:
    """Takes a worker back, even if all are busy, as the attempt has its lock. Other tasks wait until one is free."""
    if not attempt.holds_worker:
        worker = Limit(LimitKind.WORKERS, attempt.queue)
        attempt.holds += (worker,)
        state.usage[worker] += 1


def free_worker(state: SchedulerState, attempt: Attempt) -> None:
    del state.attempts[attempt.id]
    for limit in attempt.holds:
        state.release(limit)
    if not _has_worker(state, attempt.task.instance):
        state.release(Limit(LimitKind.SPACE_INSTANCES, attempt.task.instance.version.name.space))


def _has_worker(state: SchedulerState, instance: Instance) -> bool:
    return Limit(LimitKind.TASK_LIMIT, instance.id) in state.usage


def _unpark(state: SchedulerState, instance: Instance) -> None:
    """Requeues an instance's parked tasks, because the instance now holds the permit that they may wait for."""
    for task in instance.tasks.values():
        if task.held_by is not None and task.held_by.kind is not LimitKind.WORKERS:
            state.dequeue(task)
            enqueue_task(state, task)
