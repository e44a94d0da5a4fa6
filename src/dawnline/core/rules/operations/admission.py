"""Carrying out a plan: steps come into memory a page at a time, and each resets its instance when its turn comes."""

from collections.abc import Iterable

from dawnline.core.rules.operations.reset_selection import ResetRequest, carry_out, intent_of
from dawnline.core.rules.operations.resume import is_done
from dawnline.core.rules.tasks import capacity, datasets, overwrites
from dawnline.core.rules.tasks.readiness import UnmetNeed, all_needs, first_unmet
from dawnline.core.rules.tasks.reset import refuse_if_running
from dawnline.core.rules.tasks.staleness import is_current
from dawnline.core.state.descriptions import describe_need
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.operations import Operation, PlanItem, StepLink
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ACTIVE, Freeze, InstanceState, ItemState
from dawnline.core.state.task_subsets import between, lacking, result_of
from dawnline.errors import InputError

PAGE = 200
WINDOW = 1000
"""How many unfinished steps of a plan are held in memory. Each follows only lower ones, so the first can always go."""


def wants_page(world: SchedulerState, operation: Operation) -> bool:
    room = max(WINDOW, 2 * min(operation.terms.parallel or 0, sum(world.workers.values()))) - len(operation.live)
    return operation.admitted < operation.steps and room >= PAGE


def admit_page(world: SchedulerState, operation: Operation) -> None:
    changes = world.changes
    if operation in changes.plans or operation in (*changes.reopened, *changes.released):
        return  # A plan can be read only once it is committed.
    if not wants_page(world, operation):
        return
    for step, state in world.history.steps(operation.id, operation.admitted, PAGE):
        # An older date that is tried again replaces the tables once more.
        restores_again = state is ItemState.SUCCESS and operation.resumed and overwrites.restores(operation, step)
        if state not in (ItemState.PENDING, ItemState.RUNNING, ItemState.SUCCESS):
            operation.unsuccessful[step.ordinal] = state
        elif restores_again or (state is ItemState.PENDING and step.ordinal not in operation.unsuccessful):
            operation.live[step.ordinal] = item = PlanItem(operation, step, state)
            if restores_again:
                _move(world, item, ItemState.PENDING)
            for before in _live_before(operation, (ordinal for ordinal, _ in step.after)):
                before.followers.append(item)
                item.ahead += 1
            world.agenda.append(item)
        if operation.resumed and step.ordinal not in operation.live:
            ordered = (ordinal for ordinal, link in step.after if link is StepLink.ORDER)
            if earlier := _live_before(operation, ordered):
                operation.ended_after[step.ordinal] = [each.step.ordinal for each in earlier]
    operation.admitted = min(operation.admitted + PAGE, operation.steps)
    world.may_release |= operation.admitted == operation.steps and bool(world.blockers)
    _end_if_done(world, operation)


def _live_before(operation: Operation, ordinals: Iterable[int]) -> list[PlanItem]:
    """Steps that are tried again keep their order, also through a step between them that has ended."""
    through = operation.ended_after
    if through:
        ordinals = dict.fromkeys(each for ordinal in ordinals for each in through.get(ordinal, [ordinal]))
    return list(filter(None, map(operation.live.get, ordinals)))


def read_again(world: SchedulerState, operation: Operation) -> None:
    """Forget its pending items, as a restart does, because steps before them are pending again."""
    for ordinal, item in list(operation.live.items()):
        if item.state is ItemState.PENDING:
            world.dequeue(item)
            item.state = ItemState.NOT_RUN  # It may still be on the agenda, which passes over an item that has ended.
            del operation.live[ordinal]
    operation.admitted, operation.unsuccessful, operation.ended_after = 0, {}, {}


def withdraw(world: SchedulerState, operation: Operation, ordinal: int) -> None:
    """End a pending step unrun, whether or not it has been admitted yet."""
    if ordinal not in operation.live:
        ((step, _),) = world.history.steps(operation.id, ordinal, 1)
        operation.live[ordinal] = PlanItem(operation, step)
    world.dequeue(item := operation.live[ordinal])
    _end(world, item, ItemState.NOT_RUN, "it was killed before its turn")


def recheck(world: SchedulerState, operation: Operation) -> None:
    """Look again at all its pending items, after a change that is not one of their needs."""
    for item in operation.live.values():
        if item.state is ItemState.PENDING:
            world.dequeue(item)
            world.agenda.append(item)


def examine_item(world: SchedulerState, item: PlanItem) -> None:
    if item.state is ItemState.RUNNING:
        _follow(world, item)
    elif item.state is ItemState.PENDING and item.ticket is None and (intent := _intent_if_ready(world, item)):
        is_frozen = world.catalog.by_id[item.step.key.workflow].frozen
        if item.step.key in world.active or item.operation.kind == "mark-success" or is_frozen:
            # It needs no turn now. And were it queued, a waiting run of the timer's would start first.
            _open(world, item, intent)
        else:
            first = item.first_node = intent.version.first_node
            order = world.order(intent.version, intent.slot, first, is_backfill=item.operation.is_bulk)
            # It goes behind tasks of the same order, so no instance is reset while the last one has yet to start.
            world.enqueue(item, (*order, 1))


def open_item(world: SchedulerState, item: PlanItem) -> None:
    """Its turn has come: reset its instance, if all is still as it was when it was queued."""
    world.dequeue(item)
    if (intent := _intent_if_ready(world, item)) and (instance := _open(world, item, intent)).turn is None:
        capacity.take_turn(world, instance)


def _open(world: SchedulerState, item: PlanItem, intent: ResetRequest) -> Instance:
    operation, key = item.operation, item.step.key
    active = world.active.get(key)
    was_suspended = active is not None and active.state is InstanceState.SUSPENDED
    as_owner = active is None or _may_take_over(world, active, intent)
    instance = carry_out(world, intent, operation, key.scope, as_owner=as_owner)
    world.record(operation.kind, instance, operation.user, **_detail(item, intent))
    _move(world, item, ItemState.RUNNING)
    if operation.kind == "mark-success" and intent.tasks in (None, intent.marked) and not was_suspended:
        _end(world, item, ItemState.SUCCESS)  # It has set nothing going.
    elif as_owner:
        world.alarms.cancel(instance)
        world.items[key] = item
    else:
        world.agenda.append(item)
    return instance


def _detail(item: PlanItem, intent: ResetRequest) -> dict[str, object]:
    detail: dict[str, object] = {"by": item.operation.id, "version": intent.version.number}
    if item.step.tasks is not None and intent.tasks is not None:
        detail["tasks"] = sorted(intent.marked or intent.tasks)
    return detail


def _follow(world: SchedulerState, item: PlanItem) -> None:
    """End a running item with its run. One that does not own that run hears of its end as any waiter does."""
    key = item.step.key
    if item.result is None and world.items.get(key) is not item:
        instance = world.find(key)
        if instance is not None and instance.state in ACTIVE:
            world.watch(key, None, item)
        else:
            item.result = result_of(instance, item.tasks) if instance else InstanceState.CANCELLED
    if item.result is not None:
        _end(world, item, ItemState(item.result))


def _intent_if_ready(world: SchedulerState, item: PlanItem) -> ResetRequest | None:
    """What the item is to do, if it may open now. Otherwise it is left waiting for something, or ended."""
    operation = item.operation
    if operation.killed:
        _end(world, item, ItemState.CANCELLED)
    elif item.ahead or is_waiting_to_begin(world, operation):
        pass
    elif operation.resumed and not overwrites.restores(operation, item.step) and is_done(world, operation, item.step):
        _end(world, item, ItemState.SUCCESS)
    elif failed := _failure_before(world, item):
        _block(world, item, failed, "an instance before it did not succeed in this plan")
    elif not item.step.runs:
        _end(world, item, ItemState.SUCCESS)
    else:
        try:
            return _check(world, item)
        except InputError as error:
            _end(world, item, ItemState.NOT_RUN, str(error))
    return None


def is_waiting_to_begin(world: SchedulerState, operation: Operation) -> bool:
    return operation.paused or (operation.terms.start_at or 0) > world.now


def _check(world: SchedulerState, item: PlanItem) -> ResetRequest | None:
    key, operation = item.step.key, item.operation
    workflow, instance = world.catalog.by_id[key.workflow], world.find(key)
    intent = intent_of(world, instance, operation, item.step)
    active = world.active.get(key)
    if operation.kind != "mark-success":
        has_nothing_left = intent.tasks is not None and not intent.tasks
        is_success = instance is not None and instance.state is InstanceState.SUCCESS
        is_settled = is_success or operation.kind != "resume" or overwrites.only_restores(operation, item.step)
        if (has_nothing_left and is_settled) or (instance and is_success and _timer_did_it(world, item, instance)):
            _end(world, item, ItemState.SUCCESS)
            return None
        if has_nothing_left:
            raise InputError("it has nothing left to run")
        # A plan leaves a frozen workflow's record alone. A lone run is like a slot, and becomes a frozen instance.
        if workflow.frozen and operation.kind != "run" and not (active and active.freeze is Freeze.RELEASED):
            return None
        if unmet := first_unmet(world, all_needs(world, intent.version, intent.slot, key.scope, intent.tasks), item):
            _wait(world, item, unmet)
            return None
        if parent := _lacks_passed_task(instance, item, intent):
            _block(world, item, key, f'it follows the task "{parent}", which has not succeeded')
            return None
    if active is not None and not _may_take_over(world, active, intent):
        if not operation.amends and active.state is not InstanceState.NOT_TRIGGERED:
            world.watch(key, None, item)  # A run under way finishes first.
            return None
        refuse_if_running(active, intent.version, intent.tasks)
    return intent


def _lacks_passed_task(instance: Instance | None, item: PlanItem, intent: ResetRequest) -> str | None:
    """An unselected task between two selected ones has succeeded when the plan is made, but may not have now."""
    if item.step.tasks is None or intent.tasks is None or item.operation.terms.ignore_dependencies:
        return None
    passing = between(intent.version, intent.tasks)
    record = instance if instance and instance.covers(intent.version, intent.slot) else None
    return (
        next((each for _, each in lacking(record, intent.version, intent.tasks) if each in passing), None)
        if passing
        else None
    )


def _timer_did_it(world: SchedulerState, item: PlanItem, instance: Instance) -> bool:
    """Whether a scheduled run, woken by the plan's earlier steps, has since done just what the item would."""
    run, operation = instance.run, item.operation
    if not item.step.after or item.step.passed_over or operation.terms.params:
        return False
    is_same = run.operation is None and run.version == instance.workflow.version.number
    is_same &= not overwrites.restores(operation, item.step)
    return is_same and (run.started or 0) > operation.created and is_current(world, instance)


def _wait(world: SchedulerState, item: PlanItem, unmet: UnmetNeed) -> None:
    need = unmet.need
    if not unmet.is_under_way:
        lacks = describe_need(need, unmet.standing, world.outcome(need.key, need.task))
        _block(world, item, need.key, f"it needs {lacks}")
        return
    world.watch(need.key, need.task, item)
    if item.operation.amends:  # Another run may leave it nothing to do, or give it another version's needs.
        world.watch(item.step.key, None, item)


def _failure_before(world: SchedulerState, item: PlanItem) -> InstanceKey | None:
    """The step for which the plan alone rules it out. An upstream that was not run may well show an old success."""
    for ordinal, link in item.step.after:
        result = item.operation.unsuccessful.get(ordinal)
        rules_out = result and (link is StepLink.SUCCEEDED or (link and result is ItemState.NOT_RUN))
        if rules_out and (key := _unless_fixed(world, item.operation, ordinal)):
            return key
    return None


def _unless_fixed(world: SchedulerState, operation: Operation, ordinal: int) -> InstanceKey | None:
    """The instance of an unsuccessful step. If somebody has done its work since, the step becomes a success instead."""
    ((step, _),) = world.history.steps(operation.id, ordinal, 1)
    # One that was not run is left to its own release, which counts on it.
    if operation.unsuccessful[ordinal] is ItemState.NOT_RUN or not is_done(world, operation, step):
        return step.key
    _move(world, PlanItem(operation, step, operation.unsuccessful.pop(ordinal)), ItemState.SUCCESS)
    return None


def _block(world: SchedulerState, item: PlanItem, cause: InstanceKey, note: str) -> None:
    """End a step unrun. It runs after all once `cause` has succeeded, unless it only amends."""
    if not (item.operation.amends or item.step.key.scope):
        world.changes.blocked[item] = cause
        world.blockers.add(cause.workflow)
    _end(world, item, ItemState.NOT_RUN, note)


def _may_take_over(world: SchedulerState, instance: Instance, intent: ResetRequest) -> bool:
    """Whether the run is the timer's and only waits, and the item would do all that it has to."""
    if instance.key in world.items or intent.marked or intent.tasks is not None:
        return False
    return not instance.begun or instance.state is InstanceState.NOT_TRIGGERED


def _move(world: SchedulerState, item: PlanItem, state: ItemState) -> None:
    if item.step.runs:
        item.operation.counts[item.state] -= 1
        item.operation.counts[state] += 1
        world.changes.operations[item.operation] = None
    item.state = state
    world.changes.items[item] = None


def _end(world: SchedulerState, item: PlanItem, state: ItemState, note: str = "") -> None:
    operation = item.operation
    if item.state is ItemState.PENDING:
        world.notify(item.step.key)  # Later operations may have counted on it.
    _move(world, item, state)
    item.note = note
    del operation.live[item.step.ordinal]
    if state is not ItemState.SUCCESS:
        operation.unsuccessful[item.step.ordinal] = state
    for follower in item.followers:
        follower.ahead -= 1
        if not follower.ahead:
            world.agenda.append(follower)
    datasets.deliver(world, item.step.key)  # Updates may have been left to this step.
    _end_if_done(world, operation)


def _end_if_done(world: SchedulerState, operation: Operation) -> None:
    if not operation.live and operation.admitted == operation.steps:
        tried = [ordinal for ordinal, state in operation.unsuccessful.items() if state is not ItemState.NOT_RUN]
        for ordinal in tried if operation.resumed and not operation.killed else ():
            _unless_fixed(world, operation, ordinal)
        world.may_release |= bool(world.blockers)  # A release may have waited for it.
        operation.ended = world.now
        world.changes.operations[operation] = None
        world.alarms.cancel(operation)
        del world.operations[operation.id]
