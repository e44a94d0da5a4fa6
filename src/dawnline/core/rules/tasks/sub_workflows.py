"""Runs sub-workflows. A call is an ad hoc instance with its caller's slot. The waiting caller holds no worker."""

from dawnline.core.rules.tasks import staleness
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.state.instances import Attempt, Deferral, Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Cause, InstanceState, Origin, TaskState
from dawnline.core.state.task_subsets import resumable
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task_graph import topological_order
from dawnline.model.jobs import Result

# The stages of a call, which are stored. A retry or a resume continues a stopped call.
_BEGIN, _CONTINUE, _OPEN, _STOPPED = "begin", "go on", "open", "stopped"


def begin(state: SchedulerState, task: TaskRun) -> None:
    state.move(task, TaskState.RUNNING)
    task.deferral = Deferral(state.now, _CONTINUE if task.poll_state == _STOPPED else _BEGIN)
    adopt(state, task)


def adopt(state: SchedulerState, task: TaskRun) -> None:
    """Starts to watch a call, when the call begins and after a restart."""
    assert task.deferral is not None
    if task.node.spec.timeout is not None and task.deferral.stopping is None:
        state.alarms.set(task, task.deferral.since + task.node.spec.timeout)
    if task.poll_state == _OPEN and (called := state.active.get(task.called)):
        called.caller = task
    state.agenda.append(task)


def follow(state: SchedulerState, task: TaskRun) -> tuple[Attempt, Result] | None:
    """Advances a call. Returns its only attempt and the result when the call has ended."""
    deferral, key = task.deferral, task.called
    assert deferral is not None
    try:
        # If the sub-workflow is already active, an operator is rerunning it.
        if deferral.poll_state != _OPEN and not deferral.stopping and key not in state.active:
            _open(state, task, key)
        if key in state.active and (task.poll_state == _OPEN or not deferral.stopping):
            state.watch(key, None, task)
            return None
        result = _result(state, task, state.find(key) if task.poll_state == _OPEN else None)
    except InputError as error:
        result = Result(outcome="error", ended=state.now, message=str(error))
    has_stopped = result["outcome"] != "success" and task.poll_state != _BEGIN
    task.deferral = Deferral(deferral.since, _STOPPED) if has_stopped else None
    attempt = state.new_attempt(task, started=deferral.since)
    attempt.stopping = deferral.stopping
    return attempt, result


def _open(state: SchedulerState, task: TaskRun, key: InstanceKey) -> None:
    """Starts the sub-workflow, always in its online version, so that a retry runs the fixed code."""
    assert task.deferral is not None
    caller = task.instance
    callee = state.catalog.online(key.workflow)
    if callee is None:
        raise InputError(Message("scheduler.call_offline", workflow=task.node.spec.calls))
    traits = caller.version.traits(task.node.spec.type)
    values = traits.pass_on(task, callee, state.spaces[caller.version.name.space], state.now)
    before = state.find(key)
    continues = before is not None and task.poll_state == _CONTINUE and before.run.params == values
    names = resumable(before, callee) if before and continues else None
    if names is None or names:
        called = reset(state, callee, caller.slot, None, names, key.scope, Origin.CALL, resumes=continues)
        called.caller, called.run.params = task, values
    task.deferral = task.deferral._replace(poll_state=_OPEN)
    state.changes.tasks[task] = None


def _result(state: SchedulerState, task: TaskRun, called: Instance | None) -> Result:
    assert task.deferral is not None
    name = task.node.spec.calls
    if called is not None:
        called.caller = None
    if called is None or called.state is not InstanceState.SUCCESS:
        if task.deferral.stopping:
            return Result(outcome="killed", ended=state.now, message=Message("scheduler.failure_killed"))
        if called is None:
            raise InputError(Message("scheduler.call_deleted", workflow=name))
        raise InputError(_describe_failure(called, name))
    given: dict[str, str] = {}
    for each in topological_order(called.version.spec.tasks):
        given |= called.tasks[each].outputs
    if missing := [each for each in task.node.spec.own_outputs if each not in given]:
        raise InputError(Message("scheduler.call_lacks_output", workflow=name, id=called.id, output=missing[0]))
    staleness.add_inputs(state, task, (read for each in called.tasks.values() for read in each.inputs))
    outputs = {each: given[each] for each in task.node.spec.own_outputs}
    return Result(outcome="success", ended=state.now, outputs=outputs)


def _describe_failure(called: Instance, name: str | None) -> Message:
    for task in called.failed_tasks():
        cause = Message(f"scheduler.failure_{task.cause or Cause.ERROR}")
        return Message("scheduler.call_task_failed", workflow=name, id=called.id, task=task.node.name, cause=cause)
    if called.state is InstanceState.FAILED:
        return Message("scheduler.call_blocked", workflow=name, id=called.id)
    state = Message(f"scheduler.state_{called.state}")
    return Message("scheduler.call_in_state", workflow=name, id=called.id, state=state)
