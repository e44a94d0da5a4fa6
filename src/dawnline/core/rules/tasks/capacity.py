"""Which limit, if any, holds back work that is ready, and what running work counts against."""

from collections.abc import Iterator, Mapping

from dawnline.core.rules.tasks.progress import enqueue_task, objection
from dawnline.core.state.instances import Attempt, Instance, TaskRun
from dawnline.core.state.limits import WAREHOUSE_FILE, WAREHOUSE_FILE_ALONE, Limit, LimitKind
from dawnline.core.state.operations import Operation, PlanItem
from dawnline.core.state.ready_queue import Work
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import LiveWorkflow, TaskNode
from dawnline.model.definitions.space import WAREHOUSE

MAX_WAITING_THREADS = 256
MAX_WAITING_SESSIONS = 32
"""Of a queue's attempts that wait without a worker. Each of these has a process, or a connection to a server."""


def obstacle(world: SchedulerState, work: Work) -> Limit | None:
    if isinstance(work, PlanItem):
        workflow, node = world.catalog.by_id[work.step.key.workflow], work.first_node
        turn = _full_turn(world, workflow, work.operation)
        return turn or (_full_queue(world, node, workflow.version.name.space) if node and node.needs_worker else None)
    instance = work.instance
    if instance.turn is None and (turn := _full_turn(world, instance.workflow, world.operation_of(instance))):
        return turn
    if not work.node.needs_worker or objection(world, work):
        return None
    for limit, size in _task_limits(world, work):
        if size is not None and world.usage[limit] >= size:
            return limit
    space = world.spaces[instance.version.name.space]
    if space.limits.instances is not None and not instance.running:
        limit = Limit(LimitKind.SPACE_INSTANCES, space.name)
        if world.usage[limit] >= space.limits.instances:
            return limit
    if WAREHOUSE in work.node.spec.connections and _file_is_taken(world, work):
        return WAREHOUSE_FILE
    return _full_queue(world, work.node, space.name)


def set_workers(world: SchedulerState, workers: Mapping[str, int], default_queue: str) -> None:
    if (workers, default_queue) != (world.workers, world.default_queue):
        world.workers, world.default_queue = dict(workers), default_queue
        world.ready.release_all()


def _full_queue(world: SchedulerState, node: TaskNode, space: str) -> Limit | None:
    queue = world.queue_of(node, space)
    limit = Limit(LimitKind.WORKERS, queue)
    return limit if world.usage[limit] >= world.workers.get(queue, 0) else None


def _turn(workflow: LiveWorkflow, operation: Operation | None) -> tuple[Limit, int]:
    if operation is not None and operation.terms.parallel is not None:
        return Limit(LimitKind.PARALLEL, operation.id), operation.terms.parallel
    return Limit(LimitKind.MAX_PARALLEL, workflow.id), workflow.version.spec.max_parallel


def _full_turn(world: SchedulerState, workflow: LiveWorkflow, operation: Operation | None) -> Limit | None:
    limit, size = _turn(workflow, operation)
    return limit if world.usage[limit] >= size else None


def _task_limits(world: SchedulerState, task: TaskRun) -> Iterator[tuple[Limit, int | None]]:
    """What a running task counts against. Limits without a size are counted too, as they may be given one."""
    instance = task.instance
    space = world.spaces[instance.version.name.space]
    yield Limit(LimitKind.TASK_LIMIT, instance.id), instance.workflow.version.spec.task_limit
    yield Limit(LimitKind.SPACE_TASKS, space.name), space.limits.tasks
    for name in task.node.spec.connections:
        connection = space.connections.get(name)
        yield Limit(LimitKind.CONNECTION, f"{space.name}/{name}"), connection.limit if connection else None


def _file_is_taken(world: SchedulerState, task: TaskRun) -> bool:
    if world.usage[WAREHOUSE_FILE if task.node.takes_warehouse_file else WAREHOUSE_FILE_ALONE]:
        return True
    # Were SQL to pass a script that waits for the file, a stream of it would keep the script out for ever.
    return task.ticket is not None and world.ready.is_behind(task.ticket, WAREHOUSE_FILE)


def take_turn(world: SchedulerState, instance: Instance) -> None:
    instance.turn, _ = _turn(instance.workflow, world.operation_of(instance))
    world.usage[instance.turn] += 1
    world.changes.instances[instance] = None
    _unpark(world, instance)


def take_worker(world: SchedulerState, attempt: Attempt) -> None:
    task, instance = attempt.task, attempt.task.instance
    holds = [Limit(LimitKind.WORKERS, attempt.queue), *(limit for limit, _ in _task_limits(world, task))]
    if WAREHOUSE in task.node.spec.connections:
        holds += [WAREHOUSE_FILE, WAREHOUSE_FILE_ALONE] if task.node.takes_warehouse_file else [WAREHOUSE_FILE]
    if not _has_worker(world, instance):
        space = world.spaces[instance.version.name.space]
        world.usage[Limit(LimitKind.SPACE_INSTANCES, space.name)] += 1
        if space.limits.instances is not None:
            _unpark(world, instance)
    for limit in holds:
        world.usage[limit] += 1
    attempt.holds = tuple(holds)
    world.attempts[attempt.id] = attempt


def lend_worker(world: SchedulerState, attempt: Attempt) -> None:
    """While it waits for a lock, another task may have its worker. It keeps its place in the other limits."""
    task = attempt.task
    is_thread = WAREHOUSE in task.node.spec.connections and not world.spaces[task.instance.version.name.space].run_as
    lent = sum(each.queue == attempt.queue and not each.holds_worker for each in world.attempts.values())
    if attempt.holds_worker and lent < (MAX_WAITING_THREADS if is_thread else MAX_WAITING_SESSIONS):
        worker = Limit(LimitKind.WORKERS, attempt.queue)
        attempt.holds = tuple(limit for limit in attempt.holds if limit != worker)
        world.release(worker)


def reclaim_worker(world: SchedulerState, attempt: Attempt) -> None:
    """It has its lock, so it goes on even if all workers are busy. No other task starts until one is free again."""
    if not attempt.holds_worker:
        worker = Limit(LimitKind.WORKERS, attempt.queue)
        attempt.holds += (worker,)
        world.usage[worker] += 1


def free_worker(world: SchedulerState, attempt: Attempt) -> None:
    del world.attempts[attempt.id]
    for limit in attempt.holds:
        world.release(limit)
    if not _has_worker(world, attempt.task.instance):
        world.release(Limit(LimitKind.SPACE_INSTANCES, attempt.task.instance.version.name.space))


def _has_worker(world: SchedulerState, instance: Instance) -> bool:
    return Limit(LimitKind.TASK_LIMIT, instance.id) in world.usage


def _unpark(world: SchedulerState, instance: Instance) -> None:
    """An instance has got a place that its other tasks may be parked for, behind those of other instances."""
    for task in instance.tasks.values():
        if task.held_by is not None and task.held_by.kind is not LimitKind.WORKERS:
            world.dequeue(task)
            enqueue_task(world, task)
