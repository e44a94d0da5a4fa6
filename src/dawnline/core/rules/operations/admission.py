"""Runs a plan. Its steps are loaded a page at a time, and each step resets its instance when it is ready."""

from collections.abc import Iterable

from dawnline.core.rules.operations.reset_selection import ResetRequest, apply_reset, is_done, reset_request_for
from dawnline.core.rules.tasks import capacity, datasets
from dawnline.core.rules.tasks.readiness import UnmetNeed, all_needs, unmet_by_item
from dawnline.core.rules.tasks.reset import refuse_if_running
from dawnline.core.rules.tasks.staleness import is_current
from dawnline.core.state.descriptions import describe_need
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.operations import Operation, PlanItem, StepLink
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ACTIVE, Freeze, InstanceState, ItemState
from dawnline.core.state.task_subsets import between, lacking, result_of
from dawnline.errors import InputError
from dawnline.messages import Message

PAGE = 200
WINDOW = 1000
"""The most unfinished steps of a plan in memory. A step waits only for lower steps, so the first can always run."""


def wants_page(state: SchedulerState, operation: Operation) -> bool:
    room = max(WINDOW, 2 * min(operation.options.parallel or 0, sum(state.workers.values()))) - len(operation.live)
    return operation.admitted < operation.steps and room >= PAGE


def admit_page(state: SchedulerState, operation: Operation) -> None:
    changes = state.changes
    if operation in changes.plans or operation in (*changes.reopened, *changes.released):
        return  # A plan can be read only once it is committed.
    if not wants_page(state, operation):
        return
    for step, stored in state.history.steps(operation.id, operation.admitted, PAGE):
        # An older date that is tried again replaces the tables once more.
        restores_again = stored is ItemState.SUCCESS and operation.resumed and operation.restores(step)
        if stored not in (ItemState.PENDING, ItemState.RUNNING, ItemState.SUCCESS):
            operation.unsuccessful[step.ordinal] = stored
        elif restores_again or (stored is ItemState.PENDING and step.ordinal not in operation.unsuccessful):
            operation.live[step.ordinal] = item = PlanItem(operation, step, stored)
            if restores_again:
                _move(state, item, ItemState.PENDING)
            for before in _live_before(operation, (ordinal for ordinal, _ in step.after)):
                before.followers.append(item)
                item.ahead += 1
            state.agenda.append(item)
        if operation.resumed and step.ordinal not in operation.live:
            ordered = (ordinal for ordinal, link in step.after if link is StepLink.ORDER)
            if earlier := _live_before(operation, ordered):
                operation.ended_after[step.ordinal] = [each.step.ordinal for each in earlier]
    operation.admitted = min(operation.admitted + PAGE, operation.steps)
    state.may_release |= operation.admitted == operation.steps and bool(state.blockers)
    _end_if_done(state, operation)


def _live_before(operation: Operation, ordinals: Iterable[int]) -> list[PlanItem]:
    """Returns the unfinished steps to wait for. Retried steps keep their order across steps that have ended."""
    through = operation.ended_after
    if through:
        ordinals = dict.fromkeys(each for ordinal in ordinals for each in through.get(ordinal, [ordinal]))
    return list(filter(None, map(operation.live.get, ordinals)))


def read_again(state: SchedulerState, operation: Operation) -> None:
    """Drops the pending items so that they are loaded again, because steps before them are pending again."""
    for ordinal, item in list(operation.live.items()):
        if item.state is ItemState.PENDING:
            state.dequeue(item)
            item.state = ItemState.NOT_RUN  # It may still be on the agenda, which skips items that have ended.
            del operation.live[ordinal]
    operation.admitted, operation.unsuccessful, operation.ended_after = 0, {}, {}


def withdraw(state: SchedulerState, operation: Operation, ordinal: int) -> None:
    """Ends a pending step without running it, even if the step is not loaded yet."""
    if ordinal not in operation.live:
        ((step, _),) = state.history.steps(operation.id, ordinal, 1)
        operation.live[ordinal] = PlanItem(operation, step)
    state.dequeue(item := operation.live[ordinal])
    _end(state, item, ItemState.NOT_RUN, Message("plans.killed_before_start"))


def recheck(state: SchedulerState, operation: Operation) -> None:
    """Checks all pending items again, after a change that their dependencies do not report."""
    for item in operation.live.values():
        if item.state is ItemState.PENDING:
            state.dequeue(item)
            state.agenda.append(item)


def recheck_all(state: SchedulerState) -> None:
    for operation in state.operations.values():
        recheck(state, operation)


def examine_item(state: SchedulerState, item: PlanItem) -> None:
    if item.state is ItemState.RUNNING:
        _follow(state, item)
    elif item.state is ItemState.PENDING and item.ticket is None and (request := _request_if_ready(state, item)):
        is_frozen = state.catalog.by_id[item.step.key.workflow].frozen
        if item.step.key in state.active or item.operation.kind == "mark-success" or is_frozen:
            # The item needs no permit now. If it were queued, a waiting scheduled run would start first.
            _open(state, item, request)
        else:
            first = item.first_node = request.version.first_node
            order = state.order(request.version, request.slot, first, is_backfill=item.operation.is_bulk)
            # The item goes behind tasks of equal order, so the previous instance starts before another is reset.
            state.enqueue(item, (*order, 1))


def open_item(state: SchedulerState, item: PlanItem) -> None:
    """Resets the instance of an item at the front of the queue, if the item is still ready."""
    state.dequeue(item)
    if (request := _request_if_ready(state, item)) and (instance := _open(state, item, request)).permit is None:
        capacity.take_permit(state, instance)


def _open(state: SchedulerState, item: PlanItem, request: ResetRequest) -> Instance:
    operation, key = item.operation, item.step.key
    active = state.active.get(key)
    was_suspended = active is not None and active.state is InstanceState.SUSPENDED
    as_owner = active is None or _may_take_over(state, active, request)
    instance = apply_reset(state, request, operation, key.scope, as_owner=as_owner)
    is_partial = item.step.tasks is not None and request.tasks is not None
    detail = {"tasks": sorted(request.marked or request.tasks or ())} if is_partial else {}
    state.record(operation.kind, instance, operation.user, by=operation.id, version=request.version.number, **detail)
    _move(state, item, ItemState.RUNNING)
    if operation.kind == "mark-success" and request.tasks in (None, request.marked) and not was_suspended:
        _end(state, item, ItemState.SUCCESS)  # The mark has started no further task.
    elif as_owner:
        state.alarms.cancel(instance)
        state.items[key] = item
    else:
        state.agenda.append(item)
    return instance


def _follow(state: SchedulerState, item: PlanItem) -> None:
    """Ends a running item when its run ends. An item that does not own the run watches the instance."""
    key = item.step.key
    if item.result is None and state.items.get(key) is not item:
        instance = state.find(key)
        if instance is not None and instance.state in ACTIVE:
            state.watch(key, None, item)
        else:
            item.result = result_of(instance, item.tasks) if instance else InstanceState.CANCELLED
    if item.result is not None:
        _end(state, item, ItemState(item.result))


def _request_if_ready(state: SchedulerState, item: PlanItem) -> ResetRequest | None:
    """Returns what to reset if the item can start now. Otherwise the item ends or keeps waiting."""
    operation = item.operation
    if operation.killed:
        _end(state, item, ItemState.CANCELLED)
    elif item.ahead or is_waiting_to_begin(state, operation):
        pass
    elif operation.resumed and not operation.restores(item.step) and is_done(state, operation, item.step):
        _end(state, item, ItemState.SUCCESS)
    elif failed := _failure_before(state, item):
        _block(state, item, failed, Message("plans.earlier_step_failed"))
    elif not item.step.runs:
        _end(state, item, ItemState.SUCCESS)
    else:
        try:
            return _check(state, item)
        except InputError as error:
            _end(state, item, ItemState.NOT_RUN, str(error))
    return None


def is_waiting_to_begin(state: SchedulerState, operation: Operation) -> bool:
    return operation.paused or (operation.options.start_at or 0) > state.now


def _check(state: SchedulerState, item: PlanItem) -> ResetRequest | None:
    key, operation = item.step.key, item.operation
    workflow, instance = state.catalog.by_id[key.workflow], state.find(key)
    request = reset_request_for(state, instance, operation, item.step)
    active = state.active.get(key)
    if operation.kind != "mark-success":
        has_nothing_left = request.tasks is not None and not request.tasks
        is_success = instance is not None and instance.state is InstanceState.SUCCESS
        is_settled = is_success or operation.kind != "resume" or operation.only_restores(item.step)
        if (has_nothing_left and is_settled) or (instance and is_success and _is_done_by_timer(state, item, instance)):
            _end(state, item, ItemState.SUCCESS)
            return None
        if has_nothing_left:
            raise InputError(Message("plans.nothing_left"))
        # A plan waits for a frozen workflow. A single run acts like a slot: it becomes a frozen instance.
        if workflow.frozen and operation.kind != "run" and not (active and active.freeze is Freeze.RELEASED):
            return None
        needs = all_needs(state, request.version, request.slot, key.scope, request.tasks)
        if unmet := unmet_by_item(state, item, needs):
            _wait(state, item, unmet)
            return None
        if parent := _lacks_passed_task(instance, item, request):
            _block(state, item, key, Message("plans.parent_unsuccessful", parent=parent))
            return None
    if active is not None and not _may_take_over(state, active, request):
        if not operation.edits_instances and active.state is not InstanceState.NOT_TRIGGERED:
            state.watch(key, None, item)  # The current run finishes first.
            return None
        refuse_if_running(active, request.version, request.tasks)
    return request


def _lacks_passed_task(instance: Instance | None, item: PlanItem, request: ResetRequest) -> str | None:
    """Finds an unselected task between two selected tasks that is no longer a success, as it was at planning."""
    if item.step.tasks is None or request.tasks is None or item.operation.options.ignore_dependencies:
        return None
    passing = between(request.version, request.tasks)
    record = instance if instance and instance.covers(request.version, request.slot) else None
    pairs = lacking(record, request.version, request.tasks) if passing else ()
    return next((parent for _, parent in pairs if parent in passing), None)


def _is_done_by_timer(state: SchedulerState, item: PlanItem, instance: Instance) -> bool:
    """Whether a scheduled run, released by the plan's earlier steps, has already done the item's work."""
    run, operation = instance.run, item.operation
    if not item.step.after or item.step.passed_over or operation.options.params:
        return False
    is_same = run.operation is None and run.version == instance.workflow.version.number
    is_same &= not operation.restores(item.step)
    return is_same and (run.started or 0) > operation.created and is_current(state, instance)


def _wait(state: SchedulerState, item: PlanItem, unmet: UnmetNeed) -> None:
    need = unmet.need
    if not unmet.is_in_progress:
        lacks = describe_need(need, unmet.status, state.outcome(need.key, need.task))
        _block(state, item, need.key, Message("plans.needs", need=lacks))
        return
    state.watch(need.key, need.task, item)
    if item.operation.edits_instances:  # Another run may do its work, or change its version.
        state.watch(item.step.key, None, item)


def _failure_before(state: SchedulerState, item: PlanItem) -> InstanceKey | None:
    """Finds an earlier step whose result blocks the item. A step that was not run may still show an old success."""
    for ordinal, link in item.step.after:
        result = item.operation.unsuccessful.get(ordinal)
        rules_out = result and (link is StepLink.SUCCEEDED or (link and result is ItemState.NOT_RUN))
        if rules_out and (key := _still_unsuccessful(state, item.operation, ordinal)):
            return key
    return None


def _still_unsuccessful(state: SchedulerState, operation: Operation, ordinal: int) -> InstanceKey | None:
    """Returns the instance of an unsuccessful step. If its work has been done since, marks the step a success."""
    ((step, _),) = state.history.steps(operation.id, ordinal, 1)
    # A step that was not run is handled by `release`, which relies on its state.
    if operation.unsuccessful[ordinal] is ItemState.NOT_RUN or not is_done(state, operation, step):
        return step.key
    _move(state, PlanItem(operation, step, operation.unsuccessful.pop(ordinal)), ItemState.SUCCESS)
    return None


def _block(state: SchedulerState, item: PlanItem, cause: InstanceKey, note: str) -> None:
    """Ends a step without running it. It runs once `cause` succeeds, unless it is a rerun, resume or mark."""
    if not (item.operation.edits_instances or item.step.key.scope):
        state.changes.blocked[item] = cause
        state.blockers.add(cause.workflow)
    _end(state, item, ItemState.NOT_RUN, note)


def _may_take_over(state: SchedulerState, instance: Instance, request: ResetRequest) -> bool:
    """Whether the item can take over a scheduled run: the run only waits, and the item runs all its tasks."""
    if instance.key in state.items or request.marked or request.tasks is not None:
        return False
    return not instance.begun or instance.state is InstanceState.NOT_TRIGGERED


def _move(state: SchedulerState, item: PlanItem, new_state: ItemState) -> None:
    if item.step.runs:
        item.operation.counts[item.state] -= 1
        item.operation.counts[new_state] += 1
        state.changes.operations[item.operation] = None
    item.state = new_state
    state.changes.items[item] = None


def _end(state: SchedulerState, item: PlanItem, new_state: ItemState, note: str = "") -> None:
    operation = item.operation
    if item.state is ItemState.PENDING:
        state.notify(item.step.key)  # Later operations may have counted on it.
    _move(state, item, new_state)
    item.note = note
    del operation.live[item.step.ordinal]
    if new_state is not ItemState.SUCCESS:
        operation.unsuccessful[item.step.ordinal] = new_state
    for follower in item.followers:
        follower.ahead -= 1
        if not follower.ahead:
            state.agenda.append(follower)
    datasets.deliver(state, item.step.key)  # Dataset updates may have waited for this step.
    _end_if_done(state, operation)


def _end_if_done(state: SchedulerState, operation: Operation) -> None:
    if not operation.live and operation.admitted == operation.steps:
        tried = [ordinal for ordinal, result in operation.unsuccessful.items() if result is not ItemState.NOT_RUN]
        for ordinal in tried if operation.resumed and not operation.killed else ():
            _still_unsuccessful(state, operation, ordinal)
        state.may_release |= bool(state.blockers)  # Blocked steps may have waited for this operation.
        operation.ended = state.now
        state.changes.operations[operation] = None
        state.alarms.cancel(operation)
        del state.operations[operation.id]
